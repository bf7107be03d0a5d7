#include "node/watch/ledger_tracker.h"

#include "common/base/scoped.h"
#include "common/model/ledger_pack.h"

// A rank that sleeps wakes for a moment when a timer of MPI's fires, and when we pause it.
#define LONGEST_WAKING_US G_TIME_SPAN_SECOND
#define LEAST_WORK_US (50 * G_TIME_SPAN_MILLISECOND)

#define POLLING_PAUSE_US (5 * G_TIME_SPAN_SECOND)

enum {
    REMEMBERED_ROUNDS = 8,
};

typedef struct {
    RkRankState state;
    int64_t polled_us;  // When its count of failed tests last rose, or 0.
    int64_t pause_us;   // The longest time between two such rises.
    int64_t slept_us;   // When all its threads were last seen asleep, or 0.
    int64_t steady_us;  // Since when nothing has changed that could alter whether it is stuck.
    int64_t settled_us; // The round in which it settled.
    int64_t recent_ran_us[REMEMBERED_ROUNDS]; // How long it could run before each of those rounds.
    int64_t proof_ran_us;                     // The same since the tracker's run_since_us.
} History;

struct RkLedgerTracker {
    GPtrArray *round;
    GArray *histories; // History, by rank.
    uint32_t size;
    RkRoundTimes times[REMEMBERED_ROUNDS];
    size_t slot; // The last round's place in @times and in each recent_ran_us.
    int64_t changed_us, sent_us, run_since_us;
};

RkLedgerTracker *rk_ledger_tracker_new(void)
{
    RkLedgerTracker tracker = {rk_rank_ledgers_new(), g_array_new(false, false, sizeof(History))};
    return g_memdup2(&tracker, sizeof tracker);
}

void rk_ledger_tracker_free(RkLedgerTracker *tracker)
{
    if (tracker) {
        g_ptr_array_unref(tracker->round);
        g_array_unref(tracker->histories);
        g_free(tracker);
    }
}

const GPtrArray *rk_ledger_tracker_round(const RkLedgerTracker *tracker)
{
    return tracker->round;
}

static int compare_ranks(gconstpointer a, gconstpointer b)
{
    uint32_t x = ((const History *)a)->state.ledger->rank;
    uint32_t y = ((const History *)b)->state.ledger->rank;
    return (x > y) - (x < y);
}

// Returns an empty history for each rank of MPI_COMM_WORLD in @round, and fills in that part of
// @summary.
static GArray *list_ranks(const GPtrArray *round, RkLedgerSummary *summary)
{
    GArray *histories = g_array_sized_new(false, false, sizeof(History), round->len);
    RK_FOREACH (const RkRankLedger, ledger, round) {
        if (ledger->size && !(ledger->gaps & RK_GAP_SPAWNED)) {
            g_array_append_vals(histories, &(History){{ledger}}, 1);
            summary->is_mixed |= summary->size && summary->size != ledger->size;
            summary->size = ledger->size;
        }
    }
    g_array_sort(histories, compare_ranks);
    for (guint i = 1; i < histories->len; i++) {
        const History *history = &g_array_index(histories, History, i);
        summary->is_mixed |= compare_ranks(history - 1, history) == 0;
    }
    return g_array_set_size(histories, summary->is_mixed ? 0 : histories->len);
}

static uint64_t count_polls(const RkRankLedger *ledger)
{
    uint64_t polls = 0;
    RK_FOREACH_VALUE (const RkCaller, caller, ledger->callers) {
        polls += caller->polls;
    }
    return polls;
}

// Tests for a change, other than progress, that could alter which ranks are stuck.
static bool has_changed(const RkRankState *now, const RkRankState *before)
{
    const RkRankLedger *a = now->ledger, *b = before->ledger;
    return now->still != before->still || now->polling != before->polling || a->gaps != b->gaps ||
           a->phase != b->phase ||
           (a->phase != RK_PHASE_FINALIZED && (a->stopped != b->stopped || a->gone != b->gone));
}

// A sleeping rank could have run at any time, so all its time counts. For a runnable rank only its
// processor time counts, since it may have been waiting for a core.
static int64_t time_to_run(const RkRankLedger *now, const RkRankLedger *before, int64_t cpu_us,
                           RkRoundTimes times)
{
    bool wants_cpu = now->runnable || before->runnable || !before->whole;
    return now->stopped || before->stopped ? 0
           : wants_cpu                     ? cpu_us
                                           : MAX(times.start_us - times.last_end_us, 0);
}

// Continues the history @old of a rank that has made no progress since.
static void continue_history(const RkLedgerTracker *tracker, History *history, const History *old,
                             int64_t interval_us)
{
    const RkRankLedger *now = history->state.ledger, *before = old->state.ledger;
    RkRoundTimes times = tracker->times[tracker->slot];
    *history = *old;
    if (count_polls(now) != count_polls(before)) {
        history->pause_us =
            old->polled_us ? MAX(old->pause_us, times.start_us - old->polled_us) : 0;
        history->polled_us = times.start_us;
    }
    if (now->whole && !now->runnable && !now->stopped) {
        history->slept_us = times.start_us;
    }
    int64_t cpu_us = CLAMP(now->cpu_us - before->cpu_us, 0, interval_us);
    int64_t ran_us = history->recent_ran_us[tracker->slot] =
        time_to_run(now, before, cpu_us, times);
    history->proof_ran_us += ran_us;
    history->state = (RkRankState){
        .ledger = now,
        .still = now->whole,
        .polling = history->polled_us && times.start_us - history->polled_us <
                                             MAX(POLLING_PAUSE_US, 2 * history->pause_us),
        .busy = (now->runnable && times.start_us - history->slept_us > LONGEST_WAKING_US) ||
                cpu_us > MAX(interval_us / 2, LEAST_WORK_US),
        .still_us = old->state.still_us + interval_us,
        .ran_us = old->state.ran_us + ran_us,
    };
    if (has_changed(&history->state, &old->state)) {
        history->steady_us = times.last_end_us;
    }
    history->state.settled = now->whole && times.start_us - history->steady_us >= RK_PROOF_WAIT_US;
    if (history->state.settled && !old->state.settled) {
        history->settled_us = times.start_us;
    }
}

// Returns how many ranks must all be unable to act for @op to be stuck.
static uint32_t count_needed(const RkRankLedger *ledger, const RkMpiOperation *op)
{
    bool is_receive = op->kind == RK_OP_RECEIVE || op->kind == RK_OP_PROBE;
    if (op->kind != RK_OP_COLLECTIVE && !(is_receive && op->peer == RK_ANY)) {
        return 1;
    }
    uint64_t members = 0;
    RK_FOREACH_VALUE (const RkMemberRun, run, ledger->members) {
        members += run->comm == op->comm ? run->count : 0;
    }
    // A neighbourhood collective needs only the neighbours.
    RK_FOREACH_VALUE (const RkMemberRun, run, ledger->neighbours) {
        members = run->comm == op->comm ? 1 : members;
    }
    return CLAMP(members, 1, ledger->size);
}

// Returns the fewest ranks that must all be unable to act for a pending operation of a process
// group to be stuck; UINT32_MAX if there is none.
static uint32_t count_needed_in_groups(const RkRankLedger *ledger)
{
    uint32_t fewest = UINT32_MAX;
    RK_FOREACH_VALUE (const RkGroupOp, op, ledger->group_ops) {
        const RkGroup *group = rk_groups_find(ledger->groups, op->group);
        fewest = MIN(fewest, group && group->size > 1 ? 2 : 1);
    }
    return fewest;
}

static void add_waiter(RkLedgerSummary *summary, const RkRankState *state)
{
    const RkRankLedger *ledger = state->ledger;
    bool is_in_call = rk_rank_ledger_call(ledger, 0) && !state->polling;
    uint32_t fewest = count_needed_in_groups(ledger);
    is_in_call |= ledger->group_ops->len > 0;
    summary->n_waiting += is_in_call || ledger->phase >= RK_PHASE_FINALIZING ||
                          (ledger->gone && ledger->groups->len > 0);
    RK_FOREACH_VALUE (const RkMpiOperation, op, ledger->operations) {
        fewest = op->tid ? MIN(fewest, count_needed(ledger, op)) : fewest;
    }
    fewest = fewest == UINT32_MAX ? 1 : fewest;
    if (is_in_call && (!summary->fewest_needed || fewest < summary->fewest_needed)) {
        summary->fewest_needed = fewest;
    }
}

static uint32_t count_settled(const GArray *histories)
{
    uint32_t count = 0;
    RK_FOREACH_VALUE (const History, history, histories) {
        count += history->state.settled;
    }
    return count;
}

static void summarize(RkLedgerTracker *tracker, uint32_t n_settled_before, RkLedgerSummary *summary)
{
    int64_t now_us = tracker->times[tracker->slot].start_us;
    bool has_new = false;
    RK_FOREACH_VALUE (const History, history, tracker->histories) {
        summary->n_still += history->state.still;
        if (history->state.settled) {
            summary->n_settled++;
            summary->n_unsent += history->settled_us > tracker->sent_us;
            summary->steady_us = MAX(summary->steady_us, history->steady_us);
            has_new |= history->settled_us == now_us;
            add_waiter(summary, &history->state);
        }
    }
    if (has_new || summary->n_settled != n_settled_before) {
        tracker->changed_us = now_us;
    }
    summary->changed_us = summary->n_settled ? tracker->changed_us : 0;
}

RkLedgerSummary rk_ledgers_sum_progress(const GPtrArray *round)
{
    uint64_t total = 0;
    uint32_t size = 0;
    RK_FOREACH (const RkRankLedger, ledger, round) {
        total += (uint64_t)ledger->progress + 1;
        size = MAX(size, ledger->size);
    }
    return (RkLedgerSummary){(int64_t)total, .size = size};
}

RkLedgerSummary rk_ledger_tracker_add_round(RkLedgerTracker *tracker, GPtrArray *round,
                                            RkRoundTimes times)
{
    int64_t interval_us = MAX(times.start_us - tracker->times[tracker->slot].start_us, 0);
    tracker->slot = (tracker->slot + 1) % REMEMBERED_ROUNDS;
    tracker->times[tracker->slot] = times;
    G_GNUC_UNUSED g_autoptr(GPtrArray) old_round = tracker->round; // The old histories point there.
    g_autoptr(GArray) before = tracker->histories;
    RkLedgerSummary summary = rk_ledgers_sum_progress(round);
    tracker->round = g_ptr_array_ref(round);
    tracker->histories = list_ranks(round, &summary);
    RK_FOREACH_VALUE (History, history, tracker->histories) {
        guint index = 0;
        const History *old = summary.size == tracker->size &&
                                     g_array_binary_search(before, history, compare_ranks, &index)
                                 ? &g_array_index(before, History, index)
                                 : NULL;
        if (old && old->state.ledger->progress == history->state.ledger->progress) {
            continue_history(tracker, history, old, interval_us);
        }
    }
    tracker->size = summary.size;
    summarize(tracker, count_settled(before), &summary);
    return summary;
}

// Time that lies before the remembered rounds is not counted, which can only delay a proof.
static void restart_run_times(RkLedgerTracker *tracker, int64_t since_us)
{
    tracker->run_since_us = since_us;
    RK_FOREACH_VALUE (History, history, tracker->histories) {
        history->proof_ran_us = 0;
        for (size_t i = 0; i < REMEMBERED_ROUNDS; i++) {
            bool counts = tracker->times[i].last_end_us >= since_us;
            history->proof_ran_us += counts ? history->recent_ran_us[i] : 0;
        }
    }
}

static RkRankSet *list_those_that_ran(RkLedgerTracker *tracker, const RkLedgersRequest *request)
{
    if (request->run_since_us != tracker->run_since_us) {
        restart_run_times(tracker, request->run_since_us);
    }
    RkRankSet *ranks = rk_rank_set_new();
    RK_FOREACH_VALUE (const History, history, tracker->histories) {
        if (history->state.settled && history->proof_ran_us >= request->run_us) {
            rk_rank_set_add(ranks, history->state.ledger->rank);
        }
    }
    return ranks;
}

RkLedgersReply rk_ledger_tracker_answer(RkLedgerTracker *tracker, const RkLedgersRequest *request)
{
    RkLedgersReply reply = {.has_run =
                                request->run_us ? list_those_that_ran(tracker, request) : NULL};
    if (request->choice == RK_LEDGERS_NONE) {
        return reply;
    }
    bool explains = request->choice >= RK_LEDGERS_ALL;
    g_autoptr(GArray) states = g_array_new(false, false, sizeof(RkRankState));
    reply.kept = rk_rank_set_new();
    RK_FOREACH_VALUE (const History, history, tracker->histories) {
        const RkRankState *state = &history->state;
        if (!explains && state->settled && history->settled_us <= request->known_us) {
            rk_rank_set_add(reply.kept, state->ledger->rank);
        } else if (explains || state->settled ||
                   (state->still && request->choice == RK_LEDGERS_STILL)) {
            g_array_append_val(states, *state);
        }
    }
    tracker->sent_us = tracker->times[tracker->slot].start_us;
    reply.states = rk_ledgers_pack(states, explains);
    return reply;
}
