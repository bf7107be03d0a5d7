#include "front_end/verdict/hang_watch.h"

#include "common/base/scoped.h"
#include "front_end/verdict/deadlock_proof.h"
#include "front_end/verdict/explain_waits.h"
#include "front_end/verdict/list_waits.h"

// A proof needs the stuck ranks to have stood still together for this long, and each to have had
// the time to run that MPI could need: this much, and more for the data that may be under way.
#define PROOF_WAIT_US (1400 * G_TIME_SPAN_MILLISECOND)
#define PROOF_RUN_US (20 * G_TIME_SPAN_MILLISECOND)
#define SLOWEST_BYTES_PER_US 100

// A rank that sleeps wakes for a moment when a timer of MPI's fires, and when we pause it.
#define LONGEST_WAKING_US G_TIME_SPAN_SECOND
#define LEAST_WORK_US (50 * G_TIME_SPAN_MILLISECOND)

#define POLLING_PAUSE_US (5 * G_TIME_SPAN_SECOND)
#define FIRST_RETRY_US (2 * G_TIME_SPAN_SECOND)
#define LAST_RETRY_US (64 * G_TIME_SPAN_SECOND)

typedef struct {
    int64_t polled_us; // When its count of failed tests last rose, or 0.
    int64_t slept_us;  // When all its threads were last seen asleep, or 0.
    int64_t ran_us;    // How long it could run since the round before.
    int64_t proof_ran_us;
} History;

struct RkHangWatch {
    GPtrArray *round;
    int64_t now_us, progress_us;
    uint64_t total_progress;

    uint32_t size;
    RkRankState *ranks;
    History *history;

    RkRankSet *stuck; // By the ledgers alone.
    int64_t stuck_since_us, run_needed_us;
    int64_t retry_at_us, retry_us;
    uint64_t proven_progress; // The total at the last proof, or 0.
};

RkHangWatch *rk_hang_watch_new(void)
{
    RkHangWatch *watch = g_new(RkHangWatch, 1);
    *watch = (RkHangWatch){.round = rk_rank_ledgers_new(), .stuck = rk_rank_set_new()};
    return watch;
}

void rk_hang_watch_free(RkHangWatch *watch)
{
    if (watch) {
        g_ptr_array_unref(watch->round);
        g_free(watch->ranks);
        g_free(watch->history);
        rk_rank_set_free(watch->stuck);
        g_free(watch);
    }
}

// Returns the ledgers by rank, or NULL if they are not those of one MPI_COMM_WORLD.
static const RkRankLedger **sort_by_rank(const GPtrArray *round, uint32_t *size)
{
    g_autofree const RkRankLedger **by_rank = NULL;
    RK_FOREACH (const RkRankLedger, ledger, round) {
        if (ledger->size == 0 || ledger->gaps & RK_GAP_SPAWNED) {
            continue;
        }
        if (!by_rank) {
            *size = ledger->size;
            by_rank = g_new0(const RkRankLedger *, *size);
        }
        if (ledger->size != *size || by_rank[ledger->rank]) {
            *size = 0;
            return NULL;
        }
        by_rank[ledger->rank] = ledger;
    }
    return g_steal_pointer(&by_rank);
}

static uint64_t count_polls(const RkRankLedger *ledger)
{
    uint64_t polls = 0;
    RK_FOREACH_VALUE (const RkCaller, caller, ledger->callers) {
        polls += caller->polls;
    }
    return polls;
}

// Returns whether the change could alter which ranks are stuck.
static bool update_rank(RkHangWatch *watch, uint32_t rank, const RkRankLedger *now,
                        int64_t interval_us)
{
    RkRankState *state = &watch->ranks[rank], old = *state;
    History *history = &watch->history[rank];
    const RkRankLedger *before = old.ledger;
    *state = (RkRankState){.ledger = now};
    history->ran_us = 0;
    if (!now || !before || now->progress != before->progress) {
        history->polled_us = history->slept_us = 0;
        return old.still;
    }
    int64_t cpu_us = CLAMP(now->cpu_us - before->cpu_us, 0, interval_us);
    // A sleeping rank could have run at any time, so all its time counts. For a runnable rank only
    // its processor time counts, since it may have been waiting for a core.
    bool wants_cpu = now->runnable || before->runnable || !before->whole;
    history->ran_us = now->stopped || before->stopped ? 0 : wants_cpu ? cpu_us : interval_us;
    if (count_polls(now) != count_polls(before)) {
        history->polled_us = watch->now_us;
    }
    if (now->whole && !now->runnable && !now->stopped) {
        history->slept_us = watch->now_us;
    }
    state->still = now->whole;
    state->still_us = old.still_us + interval_us;
    state->polling = history->polled_us && watch->now_us - history->polled_us < POLLING_PAUSE_US;
    state->busy = (now->runnable && watch->now_us - history->slept_us > LONGEST_WAKING_US) ||
                  cpu_us > MAX(interval_us / 2, LEAST_WORK_US);
    return state->still != old.still || state->polling != old.polling ||
           now->stopped != before->stopped || now->gone != before->gone;
}

static void find_stuck(RkHangWatch *watch, int64_t interval_us)
{
    g_autoptr(RkMpiWaits) waits = rk_mpi_waits_new(watch->ranks, watch->size);
    g_autoptr(RkRankSet) before = watch->stuck;
    watch->stuck = rk_deadlock_find_stuck(waits, NULL);
    watch->run_needed_us =
        PROOF_RUN_US + rk_deadlock_bytes_under_way(waits, watch->stuck) / SLOWEST_BYTES_PER_US;

    // The wait for a proof starts again when a rank joins the stuck ones, since MPI may have needed
    // that rank inside a call to make progress.
    if (!rk_rank_set_is_subset(watch->stuck, before)) {
        watch->stuck_since_us = watch->now_us - interval_us;
        RK_FOREACH_RANK (rank, watch->stuck) {
            watch->history[rank].proof_ran_us = 0;
        }
    }
}

static void note_progress(RkHangWatch *watch, const GPtrArray *round)
{
    uint64_t total = 0;
    RK_FOREACH (const RkRankLedger, ledger, round) {
        total += (uint64_t)ledger->progress + 1;
    }
    if (total != watch->total_progress || total == 0) {
        watch->progress_us = watch->now_us;
    }
    watch->total_progress = total;
}

void rk_hang_watch_add_round(RkHangWatch *watch, GPtrArray *round, int64_t now_us)
{
    int64_t interval_us = MAX(now_us - watch->now_us, 0);
    watch->now_us = now_us;
    note_progress(watch, round);

    uint32_t size = 0;
    g_autofree const RkRankLedger **by_rank = sort_by_rank(round, &size);
    bool changed = size != watch->size;
    if (changed) {
        g_free(watch->ranks);
        g_free(watch->history);
        watch->size = size;
        watch->ranks = g_new0(RkRankState, size);
        watch->history = g_new0(History, size);
    }
    for (uint32_t rank = 0; rank < size; rank++) {
        changed |= update_rank(watch, rank, by_rank[rank], interval_us);
    }
    g_ptr_array_ref(round);
    g_ptr_array_unref(watch->round);
    watch->round = round;

    if (changed) {
        find_stuck(watch, interval_us);
    }
    RK_FOREACH_RANK (rank, watch->stuck) {
        watch->history[rank].proof_ran_us += watch->history[rank].ran_us;
    }
    // If the stacks keep showing a thread that prevents the proof, they are sampled ever more
    // rarely. The interval is reset once no rank has seemed stuck for as long as the longest
    // interval.
    if (rk_rank_set_is_empty(watch->stuck) && now_us > watch->retry_at_us + LAST_RETRY_US) {
        watch->retry_us = 0;
    }
}

int64_t rk_hang_watch_quiet_us(const RkHangWatch *watch)
{
    return watch->now_us - watch->progress_us;
}

static bool has_waited_enough(const RkHangWatch *watch, const RkRankSet *stuck)
{
    RK_FOREACH_RANK (rank, stuck) {
        if (!rk_rank_set_contains(watch->stuck, rank) ||
            watch->history[rank].proof_ran_us < watch->run_needed_us) {
            return false;
        }
    }
    return !rk_rank_set_is_empty(stuck) && watch->now_us - watch->stuck_since_us >= PROOF_WAIT_US;
}

bool rk_hang_watch_wants_stacks(const RkHangWatch *watch)
{
    return watch->now_us >= watch->retry_at_us && has_waited_enough(watch, watch->stuck);
}

RkVerdict *rk_hang_watch_judge(RkHangWatch *watch, const RkReport *report)
{
    if (rk_hang_watch_wants_stacks(watch)) {
        watch->retry_us = CLAMP(2 * watch->retry_us, FIRST_RETRY_US, LAST_RETRY_US);
        watch->retry_at_us = watch->now_us + watch->retry_us;
    }
    g_autoptr(RkMpiWaits) waits = rk_mpi_waits_new(watch->ranks, watch->size);
    g_autofree RkRankThreads *threads = rk_rank_threads_survey(waits, report);
    g_autoptr(RkRankSet) stuck = rk_deadlock_find_stuck(waits, threads);
    bool is_proven = has_waited_enough(watch, stuck);
    watch->proven_progress = is_proven ? watch->total_progress : watch->proven_progress;
    return rk_explain_waits(waits, threads, stuck, is_proven);
}

RkVerdict *rk_hang_watch_judge_paused(const RkHangWatch *watch, RkReport *report)
{
    g_autofree RkRankState *ranks = g_memdup2(watch->ranks, watch->size * sizeof *ranks);
    g_autofree RkRankLedger *ledgers = g_new(RkRankLedger, watch->size);
    for (uint32_t rank = 0; rank < watch->size; rank++) {
        if (ranks[rank].ledger) {
            ledgers[rank] = *ranks[rank].ledger;
            ranks[rank].ledger = &ledgers[rank];
            RK_FOREACH_VALUE (const RkCaller, caller, ledgers[rank].callers) {
                ledgers[rank].stopped &= !caller->call;
            }
        }
    }
    g_autoptr(RkMpiWaits) waits = rk_mpi_waits_new(ranks, watch->size);
    g_autofree RkRankThreads *threads = rk_rank_threads_survey(waits, report);
    g_autoptr(RkRankSet) stuck = rk_deadlock_find_stuck(waits, threads);
    rk_list_waits(waits, report);
    return rk_explain_waits(waits, threads, stuck, watch->proven_progress == watch->total_progress);
}

void rk_hang_watch_list_waits(const RkHangWatch *watch, RkReport *report)
{
    g_autoptr(RkMpiWaits) waits = rk_mpi_waits_new(watch->ranks, watch->size);
    rk_list_waits(waits, report);
}
