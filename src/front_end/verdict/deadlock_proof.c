#include "front_end/verdict/deadlock_proof.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/verdict/wait_graph.h"
#include "node/stacks/signal_failure.h"

enum {
    // Every MPI buffers a send of this size. If such a send does not complete, the network is slow,
    // and the receiver is not to blame.
    ALWAYS_EAGER_BYTES = 256,
    // A rank may still be transferring a matched message above this size, however long it has
    // waited.
    PROMPT_BYTES = 1 << 20,
};

static const struct {
    RkGap gap;
    const char *text;
} gap_texts[] = {
    {RK_GAP_DAMAGED, "has overwritten Rankle's record of its MPI calls"},
    {RK_GAP_OVERFLOW, "has more threads, requests or peers than Rankle can record"},
    {RK_GAP_CANCELLED, "has cancelled or abandoned a request, so its message counts are not exact"},
    {RK_GAP_UNRECORDED, "has moved messages by a call that Rankle does not count"},
    {RK_GAP_NESTED, "has called MPI from inside MPI, so its message counts are not exact"},
    {RK_GAP_FAILED, "has had an MPI call fail, so its message counts are not exact"},
    {RK_GAP_SESSION, "goes on using MPI through a session after MPI_Finalize"},
    {RK_GAP_CALLBACK, "has a progress callback that may still act"},
};

const char *rk_deadlock_describe_gaps(uint32_t gaps)
{
    for (size_t i = 0; i < G_N_ELEMENTS(gap_texts); i++) {
        if (gaps & gap_texts[i].gap) {
            return gap_texts[i].text;
        }
    }
    return NULL;
}

static const char *doubt_callers(const RkRankLedger *ledger)
{
    bool waits = ledger->phase == RK_PHASE_FINALIZING;
    RK_FOREACH_VALUE (const RkCaller, caller, ledger->callers) {
        if (caller->call && !caller->blocked) {
            return "is in an MPI call that Rankle cannot follow";
        }
        waits = waits || caller->blocked;
    }
    return waits ? NULL : "is in no call that waits";
}

static const char *describe_handler(int number)
{
    return number == RK_TIMER_SIGNAL
               ? "has a timer that may still start a thread"
               : rk_text_intern_printf("has a handler for %s that may still act",
                                       rk_signal_name(number));
}

const char *rk_deadlock_doubt(const RkMpiWaits *waits, const RkRankThreads *threads, uint32_t rank)
{
    const RkRankState *state = &waits->ranks[rank];
    const RkRankLedger *ledger = state->ledger;
    if (!ledger) {
        return "has no record of its MPI calls";
    }
    if (!rk_ledger_is_exact(ledger) || !state->still) {
        const char *gap = rk_deadlock_describe_gaps(ledger->gaps);
        return gap ? gap : "is still making MPI calls";
    }
    if (ledger->phase == RK_PHASE_FINALIZED) {
        return NULL;
    }
    if (ledger->gone || ledger->aborted) {
        return "has ended without MPI_Finalize";
    }
    if (ledger->stopped) {
        return "is stopped";
    }
    if (state->polling) {
        return "is polling, and may go on to something else";
    }
    const char *doubt = doubt_callers(ledger);
    if (doubt || !threads) {
        return doubt;
    }
    if (!threads[rank].confirmed) {
        return "has no stack that shows it waiting in MPI";
    }
    if (ledger->live_signal) {
        return describe_handler(ledger->live_signal);
    }
    return threads[rank].has_other ? "has another thread that may still act" : NULL;
}

RkMatch rk_deadlock_firmest_match(const RkMpiWaits *waits, uint32_t rank, const RkCaller *caller)
{
    RkMatch firmest = RK_MATCH_UNKNOWN;
    RK_FOREACH_WAIT (wait, waits, rank) {
        firmest = wait->caller == caller ? MAX(firmest, wait->match) : firmest;
    }
    return firmest;
}

// Tests whether the thread waits for all its operations, of which one needs another rank to act.
// A request that is not recorded may be a generalised one, whose callback MPI runs during the wait.
static bool is_surely_held(const RkMpiWaits *waits, uint32_t rank, const RkCaller *caller)
{
    RK_FOREACH_WAIT (wait, waits, rank) {
        if (wait->caller == caller && wait->op->kind == RK_OP_UNKNOWN) {
            return false;
        }
    }
    return !caller->needs_one && rk_deadlock_firmest_match(waits, rank, caller) == RK_MATCH_NEEDED;
}

bool rk_deadlock_is_surely_eager(const RkMpiWait *wait)
{
    const RkMpiOperation *op = wait->op;
    return op->kind == RK_OP_SEND && op->peer != (int32_t)wait->rank && op->bytes >= 0 &&
           op->bytes <= ALWAYS_EAGER_BYTES;
}

// Tests whether a thread's wait may end without another rank's help, when none of its operations is
// known to need one.
static bool may_end_unaided(const RkMpiWaits *waits, uint32_t rank, const RkCaller *caller)
{
    bool one_holds = false;
    RK_FOREACH_WAIT (wait, waits, rank) {
        if (wait->caller != caller) {
            continue;
        }
        bool holds = wait->match >= RK_MATCH_MISSING && !rk_deadlock_is_surely_eager(wait) &&
                     !wait->op->may_end_alone;
        bool is_prompt = wait->match != RK_MATCH_UNKNOWN && !wait->op->may_end_alone &&
                         wait->op->bytes >= 0 && wait->op->bytes <= PROMPT_BYTES;
        if (!holds && (caller->needs_one || !is_prompt)) {
            return true;
        }
        one_holds |= holds;
    }
    return !one_holds;
}

// A send that MPI would buffer has to wait if the rank's earlier messages fill the buffers. Then it
// goes on once their receivers take them.
static void add_backlog_edges(RkWaitGraph *graph, uint32_t node, const RkMpiWaits *waits,
                              uint32_t rank)
{
    const GArray *strays = rk_message_tally_strays(waits->tally);
    guint first = 0;
    for (guint end = strays->len; first < end;) {
        guint middle = (first + end) / 2;
        if (g_array_index(strays, RkStray, middle).sender < rank) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    for (guint i = first; i < strays->len && g_array_index(strays, RkStray, i).sender == rank;
         i++) {
        rk_wait_graph_add_edge(graph, node, g_array_index(strays, RkStray, i).receiver);
    }
}

// Returns the node of a blocked thread.
//
// A wait for all of several operations is held by any one that needs its other side. If there is
// none, we cannot tell which of them MPI has completed: a small send, or a rank's part in a
// broadcast, needs nobody. Then the thread is held only if nothing can move any of them.
static uint32_t add_thread(RkWaitGraph *graph, const RkMpiWaits *waits, uint32_t rank,
                           const RkCaller *caller)
{
    bool needs_all = is_surely_held(waits, rank, caller);
    if (!needs_all && may_end_unaided(waits, rank, caller)) {
        return rk_wait_graph_add_node(graph, RK_NEEDS_NOTHING);
    }
    uint32_t node = rk_wait_graph_add_node(graph, needs_all ? RK_NEEDS_ALL : RK_NEEDS_ONE);
    bool may_lack_buffers = false;
    RK_FOREACH_WAIT (wait, waits, rank) {
        if (wait->caller == caller && (!needs_all || wait->match == RK_MATCH_NEEDED)) {
            rk_wait_graph_add_edge(graph, node,
                                   wait->members ? waits->size + wait->members->index
                                                 : (uint32_t)wait->op->peer);
            may_lack_buffers |= wait->op->kind == RK_OP_SEND && wait->op->bytes < PROMPT_BYTES;
        }
    }
    if (may_lack_buffers) {
        add_backlog_edges(graph, node, waits, rank);
    }
    return node;
}

// The nodes are the ranks, then the groups, then the threads.
static RkWaitGraph *build_graph(const RkMpiWaits *waits, const RkRankThreads *threads)
{
    RkWaitGraph *graph = rk_wait_graph_new(waits->size);
    RK_FOREACH (const RkMpiGroup, group, waits->groups) {
        uint32_t node = rk_wait_graph_add_node(graph, RK_NEEDS_ONE);
        RK_FOREACH_RANK (member, group->ranks) {
            rk_wait_graph_add_edge(graph, node, member);
        }
    }
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        if (rk_deadlock_doubt(waits, threads, rank)) {
            continue;
        }
        // A rank in MPI_Finalize gets no edge to a thread, so the graph counts it as unable to act.
        rk_wait_graph_set_rule(graph, rank, RK_NEEDS_ONE);
        RK_FOREACH_VALUE (const RkCaller, caller, waits->ranks[rank].ledger->callers) {
            if (caller->blocked) {
                rk_wait_graph_add_edge(graph, rank, add_thread(graph, waits, rank, caller));
            }
        }
    }
    return graph;
}

RkRankSet *rk_deadlock_find_stuck(const RkMpiWaits *waits, const RkRankThreads *threads)
{
    g_autoptr(RkWaitGraph) graph = build_graph(waits, threads);
    g_autofree bool *is_stuck = rk_wait_graph_find_stuck(graph);
    g_autoptr(RkRankSet) stuck = rk_rank_set_new();
    bool one_waits = false;
    for (uint32_t rank = 0; rank < waits->size; rank++) {
        if (is_stuck[rank]) {
            rk_rank_set_add(stuck, rank);
            one_waits = one_waits || rk_rank_ledger_call(waits->ranks[rank].ledger, 0);
        }
    }
    return one_waits ? g_steal_pointer(&stuck) : rk_rank_set_new();
}

int64_t rk_deadlock_bytes_under_way(const RkMpiWaits *waits, const RkRankSet *stuck)
{
    int64_t most = 0;
    bool all_need_others = true;
    RK_FOREACH_RANK (rank, stuck) {
        int64_t bytes = 0;
        RK_FOREACH_WAIT (wait, waits, rank) {
            if (wait->match <= RK_MATCH_FOUND || wait->op->kind == RK_OP_COLLECTIVE) {
                bytes += CLAMP(wait->op->bytes, 0, INT64_MAX - bytes);
            }
        }
        most = MAX(most, bytes);
        RK_FOREACH_VALUE (const RkCaller, caller, waits->ranks[rank].ledger->callers) {
            all_need_others &= !caller->blocked || is_surely_held(waits, rank, caller);
        }
    }
    return all_need_others ? 0 : most;
}
