#include "common/base/scoped.h"
#include "front_end/verdict/deadlock_proof.h"
#include "front_end/verdict/sources.h"

enum {
    // A send of this size or more does not use MPI's buffers.
    UNBUFFERED_BYTES = 1 << 20,
};

typedef struct {
    RkJobGraph *job;
    uint32_t first_group; // The node of RkMpiGroup 0.
    bool has_waits;       // Some rank is known to wait for another.
    bool has_pollers;
} Ledgers;

static uint32_t node_of(const Ledgers *ledgers, const RkMpiWait *wait, const RkMpiGroup *group)
{
    return group ? ledgers->first_group + group->index : (uint32_t)wait->op->peer;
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
        rk_wait_graph_add_edge(graph,
                               (RkGraphEdge){node, g_array_index(strays, RkStray, i).receiver,
                                             RK_EDGE_RELEASES, RK_EVIDENCE_COUNTED});
    }
}

// An operation that has its match holds a thread up only if nothing else can.
static bool holds_up(const RkMpiWait *wait, RkMatch firmest)
{
    return wait->op->kind != RK_OP_UNKNOWN &&
           (wait->match == firmest || (wait->match != RK_MATCH_FOUND &&
                                       (wait->caller->needs_one || firmest != RK_MATCH_NEEDED)));
}

static void add_operation(const Ledgers *ledgers, uint32_t thread, const RkMpiWait *wait,
                          bool releases, bool blames)
{
    RkWaitGraph *graph = ledgers->job->graph;
    uint32_t helper = node_of(ledgers, wait, wait->members);
    uint32_t awaited = node_of(ledgers, wait, wait->awaited);
    if (releases && !(blames && helper == awaited)) {
        rk_wait_graph_add_edge(
            graph, (RkGraphEdge){thread, helper, RK_EDGE_RELEASES, RK_EVIDENCE_COUNTED});
    }
    if (blames) {
        RkEdgeRole role = releases && helper == awaited ? RK_EDGE_BOTH : RK_EDGE_BLAMES;
        rk_wait_graph_add_edge(graph,
                               (RkGraphEdge){thread, awaited, role, RK_EVIDENCE_COUNTED, wait});
    }
    if (blames && wait->awaited && rk_operation_is_message(wait->op)) {
        rk_wait_graph_node(graph, awaited)->any = true;
    }
}

// A wait for all of several operations is held by any one that needs its other side. If there is
// none, we cannot tell which of them MPI has completed: a small send, or a rank's part in a
// broadcast, needs nobody. Then the thread is held only if nothing can move any of them.
static RkWaitRule choose_rule(const RkMpiWaits *waits, uint32_t rank, const RkCaller *caller)
{
    if (!caller->blocked) {
        return RK_NEEDS_NOTHING;
    }
    return rk_deadlock_is_surely_held(waits, rank, caller)    ? RK_NEEDS_ALL
           : rk_deadlock_may_end_unaided(waits, rank, caller) ? RK_NEEDS_NOTHING
                                                              : RK_NEEDS_ONE;
}

// Adds a thread that is in a call, or polls. Returns whether it is known whom the thread waits for.
static bool add_thread(const Ledgers *ledgers, uint32_t rank, const RkCaller *caller)
{
    RkWaitGraph *graph = ledgers->job->graph;
    const RkMpiWaits *waits = ledgers->job->waits;
    RkWaitRule rule = choose_rule(waits, rank, caller);
    uint32_t thread = rk_wait_graph_add_node(
        graph, (RkWaitNode){RK_WAIT_NODE_THREAD, rule, rank, caller->needs_one,
                            caller->polled ? caller->polled : caller->call});
    bool may_blame = !caller->polled || waits->ranks[rank].polling;
    RkMatch firmest = rk_deadlock_firmest_match(waits, rank, caller);
    bool is_known = false, may_lack_buffers = false;
    RK_FOREACH_WAIT (wait, waits, rank) {
        if (wait->caller != caller) {
            continue;
        }
        bool releases =
            rule == RK_NEEDS_ONE || (rule == RK_NEEDS_ALL && wait->match == RK_MATCH_NEEDED);
        bool blames = may_blame && holds_up(wait, firmest);
        add_operation(ledgers, thread, wait, releases, blames);
        is_known |= blames;
        may_lack_buffers |=
            releases && wait->op->kind == RK_OP_SEND && wait->op->bytes < UNBUFFERED_BYTES;
    }
    if (may_lack_buffers) {
        add_backlog_edges(graph, thread, waits, rank);
    }
    RkEdgeRole role = caller->blocked ? RK_EDGE_BOTH : RK_EDGE_BLAMES;
    if (caller->blocked || is_known) {
        rk_wait_graph_add_edge(graph, (RkGraphEdge){rank, thread, role, RK_EVIDENCE_COUNTED});
    }
    return is_known;
}

// A rank that is stopped waits to be continued, whatever call it is in.
static bool is_halted(const RkJobGraph *job, uint32_t rank)
{
    const RkRankLedger *ledger = job->waits->ranks[rank].ledger;
    bool is_seen_through = job->history->sees_through_halts &&
                           (rk_rank_ledger_call(ledger, 0) || ledger->phase == RK_PHASE_FINALIZING);
    return job->ranks[rank].stop || (ledger->stopped && !is_seen_through);
}

static bool stack_shows_wait(const RkJobGraph *job, uint32_t rank)
{
    const RkActivity *activity = job->threads ? &job->threads[rank].activity : NULL;
    return activity && activity->mpi && activity->mpi_call.kind != RK_MPI_OTHER;
}

// A rank in MPI_Finalize has no thread here, so the graph counts it as unable to act.
static void add_threads(Ledgers *ledgers, uint32_t rank)
{
    const RkRankState *state = &ledgers->job->waits->ranks[rank];
    RkRankFacts *facts = &ledgers->job->ranks[rank];
    bool is_known = false;
    RK_FOREACH_VALUE (const RkCaller, caller, state->ledger->callers) {
        bool polls = caller->polled && state->polling;
        if (caller->call || polls) {
            is_known |= add_thread(ledgers, rank, caller);
            facts->is_waiting = true;
            facts->polls |= polls;
            facts->call = polls ? caller->polled : facts->call;
        }
    }
    if (rk_group_wait_of(ledgers->job->group_waits, rank)) {
        is_known = facts->is_waiting = true;
    }
    bool is_running = state->ledger->phase == RK_PHASE_RUNNING;
    if (!is_known && (facts->is_waiting || (is_running && stack_shows_wait(ledgers->job, rank)))) {
        facts->hindrance = MAX(facts->hindrance, RK_HINDRANCE_UNKNOWN_WAIT);
    }
    ledgers->has_waits |= is_known;
    ledgers->has_pollers |= facts->polls;
}

static void add_rank(Ledgers *ledgers, uint32_t rank)
{
    RkJobGraph *job = ledgers->job;
    const RkRankState *state = &job->waits->ranks[rank];
    const RkRankThreads *threads = job->threads ? &job->threads[rank] : NULL;
    RkRankFacts *facts = &job->ranks[rank];
    if (threads) {
        facts->place = threads->activity.place;
        facts->call = threads->activity.mpi ? threads->activity.mpi_call.name : NULL;
    }
    if (!state->ledger) {
        return;
    }
    bool halted = is_halted(job, rank);
    rk_job_graph_set_doubt(job, rank, rk_deadlock_doubt(state, threads, halted));
    facts->is_moving = !state->still && state->still_us == 0 && !facts->stop;
    if (state->still && !halted && !state->ledger->gone) {
        add_threads(ledgers, rank);
    }
    if (state->ledger->stopped && !facts->doubt && state->ledger->phase != RK_PHASE_FINALIZED) {
        // Once it is continued, it may turn out not to have been waiting.
        rk_job_graph_suppose_waiting(job, rank, rank);
    }
}

static bool is_still_in(const RkJobGraph *job, uint32_t rank, RkMpiPhase phase)
{
    const RkRankState *state = &job->waits->ranks[rank];
    return state->still && state->ledger->phase == phase;
}

// Makes each of @waiters wait for all of @awaited.
static void add_wait_for_all(RkJobGraph *job, const RkRankSet *waiters, const RkRankSet *awaited,
                             RkEvidence evidence)
{
    if (rk_rank_set_is_empty(waiters) || rk_rank_set_is_empty(awaited)) {
        return;
    }
    uint32_t group = rk_job_graph_add_group(job, awaited, evidence);
    RK_FOREACH_RANK (rank, waiters) {
        rk_wait_graph_add_edge(job->graph, (RkGraphEdge){rank, group, RK_EDGE_BLAMES, evidence});
    }
}

// A rank in a call that is not followed may be waiting for any rank that does not wait itself. And
// MPI_Finalize waits for the other ranks, but that is worth saying only if nothing else waits.
static void add_unrecorded_waits(const Ledgers *ledgers)
{
    RkJobGraph *job = ledgers->job;
    g_autoptr(RkRankSet) unknown = rk_job_graph_hindered(job, RK_HINDRANCE_UNKNOWN_WAIT);
    if (ledgers->has_waits && rk_rank_set_is_empty(unknown)) {
        return;
    }
    g_autoptr(RkRankSet) finalizing = rk_rank_set_new(), idle = rk_rank_set_new();
    for (uint32_t rank = 0; rank < job->waits->size; rank++) {
        const RkRankFacts *facts = &job->ranks[rank];
        if (is_still_in(job, rank, RK_PHASE_FINALIZING) && !facts->stop) {
            rk_rank_set_add(finalizing, rank);
        } else if (is_still_in(job, rank, RK_PHASE_RUNNING) && !facts->is_waiting &&
                   facts->hindrance != RK_HINDRANCE_UNKNOWN_WAIT) {
            rk_rank_set_add(idle, rank);
        }
    }
    if (rk_rank_set_is_empty(unknown)) {
        add_wait_for_all(job, finalizing, idle, RK_EVIDENCE_COUNTED);
    } else {
        add_wait_for_all(job, unknown, rk_rank_set_is_empty(idle) ? finalizing : idle,
                         RK_EVIDENCE_GUESSED);
    }
}

static void note_mismatches(RkJobGraph *job)
{
    const RkMpiWaits *waits = job->waits;
    RK_FOREACH_VALUE (const RkStray, stray, rk_message_tally_strays(waits->tally)) {
        job->ranks[stray->receiver].mismatch = RK_MISMATCH_STRAY;
    }
    RK_FOREACH_VALUE (const RkMpiWait, wait, waits->waits) {
        RkRankFacts *facts = &job->ranks[wait->rank];
        if (facts->mismatch && wait->caller && wait->match == RK_MATCH_NEEDED &&
            (wait->op->kind == RK_OP_RECEIVE || wait->op->kind == RK_OP_PROBE) &&
            rk_message_tally_near_miss(waits->tally, wait->rank, wait->op)) {
            facts->mismatch = RK_MISMATCH_ENVELOPE;
        }
    }
}

void rk_source_ledgers(RkJobGraph *job)
{
    Ledgers ledgers = {job, job->graph->nodes->len};
    RK_FOREACH (const RkMpiGroup, group, job->waits->groups) {
        rk_wait_graph_add_group(job->graph, group->ranks, false, RK_EVIDENCE_COUNTED);
    }
    for (uint32_t rank = 0; rank < job->waits->size; rank++) {
        add_rank(&ledgers, rank);
    }
    if (job->threads) {
        add_unrecorded_waits(&ledgers);
    }
    if (job->threads && ledgers.has_pollers) {
        note_mismatches(job);
    }
}
