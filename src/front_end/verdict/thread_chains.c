#include "front_end/verdict/thread_chains.h"

#include "common/base/scoped.h"
#include "front_end/verdict/wait_graph.h"

enum {
    MAX_LINKS = 64,
    MAX_STARTS = 256,
};

/** The threads that some alike ranks have. */
typedef struct {
    const RkRankWaits *waits;
    bool *is_stuck; // By position: nobody that it is meant to wait for will ever go on.
} Threads;

static const RkThreadWait *thread_at(const Threads *threads, int position)
{
    return rk_rank_waits_thread(threads->waits, position);
}

static bool is_here(const Threads *threads, const RkAwaited *awaited)
{
    return !awaited->is_elsewhere && rk_rank_waits_thread(threads->waits, awaited->thread);
}

// The last node stands for all that is outside the rank.
static bool *find_stuck(const Threads *threads)
{
    uint32_t outside = threads->waits->threads->len;
    g_autoptr(RkWaitGraph) graph = rk_wait_graph_new(outside + 1);
    for (uint32_t i = 0; i < outside; i++) {
        const RkThreadWait *thread = thread_at(threads, (int)i);
        if (thread->is_timed || thread->outsider || (!thread->awaited && !thread->fault)) {
            continue;
        }
        rk_wait_graph_node(graph, i)->rule =
            thread->needs_one || thread->fault ? RK_NEEDS_ONE : RK_NEEDS_ALL;
        RK_FOREACH (const RkAwaited, awaited, thread->awaited) {
            uint32_t node = is_here(threads, awaited) ? awaited->thread : outside;
            rk_wait_graph_add_edge(graph, (RkGraphEdge){i, node, RK_EDGE_BOTH});
        }
    }
    return rk_wait_graph_find_stuck(graph, RK_EVIDENCE_GUESSED);
}

// Returns the awaited thread that says most: one that is stuck, if that holds up the waiter.
static const RkAwaited *choose_awaited(const Threads *threads, int position)
{
    const RkThreadWait *thread = thread_at(threads, position);
    bool wants_stuck =
        threads->is_stuck[position] || !thread->needs_one || thread->waits == RK_WAIT_CHILD;
    RK_FOREACH (const RkAwaited, awaited, thread->awaited) {
        if ((is_here(threads, awaited) && threads->is_stuck[awaited->thread]) == wants_stuck) {
            return awaited;
        }
    }
    return rk_list_length(thread->awaited) > 0 ? thread->awaited->pdata[0] : NULL;
}

static void add_link(RkChain *chain, const RkThreadWait *thread)
{
    RkChainLink link = {thread->who,   thread->waits, thread->call,
                        thread->place, thread->path,  thread->waker == RK_WAKER_MPI};
    g_array_append_val(chain->links, link);
}

// Notes what the chain's last thread waits for, if that is no thread of its rank.
static void end_chain(RkChain *chain, const RkThreadWait *last, const RkAwaited *awaited)
{
    chain->fault = last->fault;
    chain->dead = last->dead ? *last->dead : (RkDeadChild){0};
    chain->is_elsewhere = awaited && awaited->is_elsewhere && !last->is_timed;
    chain->holder_rank = chain->is_elsewhere ? awaited->rank : 0;
    chain->outsider = awaited ? NULL : last->outsider;
    chain->outsider_pid = awaited ? 0 : last->outsider_pid;
}

// Also returns the chain's @last thread.
static RkChain *follow(const Threads *threads, int start, const RkThreadWait **last)
{
    RkChain *chain = rk_chain_new();
    int path[MAX_LINKS];
    *last = thread_at(threads, start);
    for (int at = start; chain->links->len < MAX_LINKS;) {
        path[chain->links->len] = at;
        add_link(chain, *last = thread_at(threads, at));
        const RkAwaited *awaited = choose_awaited(threads, at);
        if (!awaited || !is_here(threads, awaited)) {
            end_chain(chain, *last, awaited);
            break;
        }
        at = (int)awaited->thread;
        for (uint32_t i = 0; i < chain->links->len; i++) {
            if (path[i] == at) {
                bool is_cycle = true;
                for (uint32_t j = i; j < chain->links->len; j++) {
                    is_cycle &= threads->is_stuck[path[j]];
                }
                chain->fault = is_cycle ? RK_CHAIN_FAULT_CYCLE : RK_CHAIN_FAULT_NONE;
                chain->entry = is_cycle ? i : 0;
                return chain;
            }
        }
    }
    return chain;
}

// An idle worker waits for work and not for a dead worker, which only the main thread's chain
// shows.
static RkChain *find_side_chain(const Threads *threads)
{
    size_t starts = 0;
    for (int i = 0; thread_at(threads, i) && starts < MAX_STARTS; i++) {
        RkWaitKind waits = thread_at(threads, i)->waits;
        if (!threads->is_stuck[i] || waits == RK_WAIT_REGION) {
            continue;
        }
        starts++;
        const RkThreadWait *last;
        g_autoptr(RkChain) chain = follow(threads, i, &last);
        if (chain->fault && chain->fault != RK_CHAIN_FAULT_DEAD_WORKER) {
            chain->aside = true;
            return g_steal_pointer(&chain);
        }
    }
    return NULL;
}

static bool is_behind_mpi(const RkChain *chain)
{
    const RkChainLink *last = rk_chain_last_link(chain);
    return last->in_mpi && chain->links->len > 1 &&
           (rk_wait_is_for_lock(last[-1].waits) || last[-1].waits == RK_WAIT_BARRIER);
}

// Returns the chain of a thread that a lock or barrier keeps waiting while another one is in MPI.
static RkChain *find_chain_behind_mpi(const Threads *threads)
{
    size_t starts = 0;
    for (int i = 0; thread_at(threads, i) && starts < MAX_STARTS; i++) {
        const RkThreadWait *thread = thread_at(threads, i), *last;
        if (!thread->awaited || thread->is_timed || !thread->place.function) {
            continue;
        }
        starts++;
        g_autoptr(RkChain) chain = follow(threads, i, &last);
        if (is_behind_mpi(chain)) {
            chain->aside = true;
            return g_steal_pointer(&chain);
        }
    }
    return NULL;
}

static bool says_something(const RkChain *chain)
{
    return chain->fault || chain->links->len > 1 || chain->is_elsewhere || chain->outsider ||
           rk_chain_has_dead_child(chain) || rk_chain_link(chain, 0)->path ||
           rk_chain_link(chain, 0)->waits == RK_WAIT_GPU;
}

static void add_chain(RkReport *report, const RkRankWaits *waits)
{
    Threads threads = {waits};
    if (!thread_at(&threads, 0)->is_main) {
        return;
    }
    G_GNUC_UNUSED g_autofree bool *is_stuck = threads.is_stuck = find_stuck(&threads);
    const RkThreadWait *last;
    g_autoptr(RkChain) main_chain = follow(&threads, 0, &last);
    g_autoptr(RkChain) side_chain = NULL;
    // A wait on a condition or a queue does not say for whom.
    if (!main_chain->fault && !main_chain->is_elsewhere && last->is_blocked) {
        side_chain = find_side_chain(&threads);
    } else if (last->waker == RK_WAKER_MPI && !is_behind_mpi(main_chain)) {
        side_chain = find_chain_behind_mpi(&threads);
    }
    RkChain *chain = side_chain ? side_chain : main_chain;
    if (says_something(chain)) {
        rk_rank_set_add_all(chain->ranks, waits->ranks);
        rk_chains_add(report->chains, chain);
    }
}

void rk_report_find_chains(RkReport *report)
{
    if (report->thread_waits->items->len > 0) {
        g_ptr_array_set_size(report->chains, 0);
    }
    RK_FOREACH (const RkRankWaits, waits, report->thread_waits->items) {
        add_chain(report, waits);
    }
}
