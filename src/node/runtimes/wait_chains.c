#include "node/runtimes/wait_chains.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

enum {
    MAX_LINKS = 64,
    MAX_STARTS = 256,
};

static bool waits_for(const RkWaiter *waiter, const char *patterns)
{
    return rk_text_matches(waiter->waits, patterns);
}

// Returns how likely @other is the one that @waiter waits for; 0 if it is not.
static int rate(const RkWaiter *waiter, const RkWaiter *other)
{
    if (waits_for(waiter, "child")) {
        bool is_child = other->parent == waiter->pid && other->is_main;
        return is_child && (!waiter->awaited || waiter->awaited == other->tid)
                   ? 1 + (other->waits != NULL) + other->is_lost
                   : 0;
    }
    if (other->pid != waiter->pid) {
        return 0;
    }
    // The one that has yet to arrive. An idle worker is not part of the main thread's team.
    if (waits_for(waiter, "barrier")) {
        return other->region && !waits_for(other, "barrier");
    }
    if (waits_for(waiter, "region")) {
        return other != waiter && other->region && waiter->place.function
                   ? 1 + !waits_for(other, "barrier")
                   : 0;
    }
    return waiter->awaited && other->tid == waiter->awaited;
}

const RkWaiter *rk_waiter_find_awaited(const RkWaiter *waiter, const GArray *waiters)
{
    const RkWaiter *best = NULL;
    int best_rating = 0;
    for (size_t i = 0; waiter->waits && i < waiters->len; i++) {
        const RkWaiter *other = &g_array_index(waiters, RkWaiter, i);
        int rating = rate(waiter, other);
        best = rating > best_rating ? other : best;
        best_rating = MAX(rating, best_rating);
    }
    return best;
}

// Returns why @waiter will never go on, when the thread that it waits for cannot be found; or NULL.
static const char *find_fault(const RkWaiter *waiter, const GArray *waiters)
{
    if (waiter->is_lost && !waiter->is_timed) {
        return waiter->is_forked ? "fork" : "orphan";
    }
    RK_FOREACH_VALUE (const RkWaiter, other, waiters) {
        if (waits_for(waiter, "barrier") && other->pid == waiter->pid &&
            waits_for(other, "region")) {
            return "barrier";
        }
    }
    return NULL;
}

// Also returns the chain's @last waiter.
static RkChain *follow(const RkWaiter *start, const GArray *waiters, const RkWaiter **last)
{
    RkChain *chain = rk_chain_new();
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    const RkWaiter *next = *last = start;
    guint entry = 0;
    for (; next && !g_ptr_array_find(path, next, &entry) && path->len < MAX_LINKS;
         next = rk_waiter_find_awaited(next, waiters)) {
        g_ptr_array_add(path, (gpointer)(*last = next));
        g_array_append_vals(chain->links,
                            &(RkChainLink){next->who, next->waits, next->call, next->place}, 1);
    }
    bool is_cycle = next && path->len < MAX_LINKS;
    for (size_t i = entry; is_cycle && i < path->len; i++) {
        is_cycle = !((const RkWaiter *)path->pdata[i])->is_timed;
    }
    chain->entry = is_cycle ? entry : 0;
    chain->fault = rk_text_intern(is_cycle ? "cycle" : next ? NULL : find_fault(*last, waiters));
    return chain;
}

void rk_chains_find(uint32_t rank, const GArray *waiters, GPtrArray *chains)
{
    g_autoptr(RkChain) chain = NULL;
    const RkWaiter *last = NULL;
    RK_FOREACH_VALUE (const RkWaiter, waiter, waiters) {
        if (!chain && waiter->is_main && !waiter->is_child) {
            chain = follow(waiter, waiters, &last);
        }
    }
    // A wait on a condition, a queue or a pipe does not say for whom.
    bool is_open = chain && !chain->fault && last->is_blocked;
    size_t starts = 0;
    RK_FOREACH_VALUE (const RkWaiter, waiter, waiters) {
        if (!is_open || (!waiter->awaited && !waiter->is_lost && !waits_for(waiter, "barrier")) ||
            ++starts > MAX_STARTS) {
            continue;
        }
        g_autoptr(RkChain) other = follow(waiter, waiters, &last);
        if (other->fault) {
            rk_chain_free(chain);
            chain = g_steal_pointer(&other);
            chain->aside = true;
            is_open = false;
        }
    }
    if (chain && (chain->fault || chain->links->len > 1)) {
        rk_rank_set_add(chain->ranks, rank);
        rk_chains_add(chains, chain);
    }
}
