#include "node/runtimes/wait_chains.h"

#include "common/base/scoped.h"

enum {
    MAX_LINKS = 64,
    MAX_STARTS = 256,
};

// Returns how likely @other is the one that @waiter waits for; 0 if it is not.
static int rate(const RkWaiter *waiter, const RkWaiter *other)
{
    if (waiter->waits == RK_WAIT_CHILD) {
        bool is_child = other->parent == waiter->pid && other->is_main;
        return is_child && (!waiter->awaited || waiter->awaited == other->tid)
                   ? 1 + (other->waits != RK_WAIT_NONE) + other->is_lost
                   : 0;
    }
    if (other->pid != waiter->pid) {
        return 0;
    }
    // The one that has yet to arrive. An idle worker is not part of the main thread's team.
    if (waiter->waits == RK_WAIT_BARRIER) {
        return other->region && other->waits != RK_WAIT_BARRIER;
    }
    if (waiter->waits == RK_WAIT_REGION) {
        return other != waiter && other->region && waiter->place.function
                   ? 1 + (other->waits != RK_WAIT_BARRIER)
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

// Returns why @waiter will never go on, when the thread that it waits for cannot be found.
static RkChainFault find_fault(const RkWaiter *waiter, const GArray *waiters)
{
    if (waiter->is_lost && !waiter->is_timed) {
        return waiter->is_forked ? RK_CHAIN_FAULT_FORK : RK_CHAIN_FAULT_ORPHAN;
    }
    RK_FOREACH_VALUE (const RkWaiter, other, waiters) {
        if (waiter->waits == RK_WAIT_BARRIER && other->pid == waiter->pid &&
            other->waits == RK_WAIT_REGION) {
            return RK_CHAIN_FAULT_BARRIER;
        }
    }
    return RK_CHAIN_FAULT_NONE;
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
    chain->fault = is_cycle ? RK_CHAIN_FAULT_CYCLE
                   : next   ? RK_CHAIN_FAULT_NONE
                            : find_fault(*last, waiters);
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
        if (!is_open ||
            (!waiter->awaited && !waiter->is_lost && waiter->waits != RK_WAIT_BARRIER) ||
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
