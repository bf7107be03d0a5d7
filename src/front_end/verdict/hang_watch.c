#include "front_end/verdict/hang_watch.h"

#include "common/base/scoped.h"
#include "front_end/verdict/deadlock_proof.h"
#include "front_end/verdict/judge.h"

#define FIRST_RETRY_US (2 * G_TIME_SPAN_SECOND)
#define LAST_RETRY_US (64 * G_TIME_SPAN_SECOND)

// After a false alarm, the next suspicion waits this long for each ledger that was tested, unless
// it needs only a few more ledgers or all ranks wait.
#define BACK_OFF_US_PER_RANK G_TIME_SPAN_MILLISECOND
#define FEW_RANKS 64

struct RkHangWatch {
    RkNodeLedgers *nodes;
    bool has_source;
    RkLedgerSummary total;
    int64_t now_us, progress_us;

    RkLedgerChoice choice; // What was last fetched in this round.
    RkRankState *ranks;
    uint32_t size;

    int64_t tested_us, test_at_us;
    RkRankSet *stuck; // By the settled ranks' ledgers alone.
    int64_t stuck_since_us, run_needed_us;
    RkRankSet *has_run; // Ranks that have run for that long since then.
    int64_t confirmed_us;
    bool is_growing; // More ranks are stuck, and have yet to settle.

    int64_t retry_at_us, retry_us;
    int64_t proven_progress; // The total at the last proof, or 0.
};

RkHangWatch *rk_hang_watch_new(RkLedgerSource source)
{
    RkHangWatch watch = {rk_node_ledgers_new(source), source.ask != NULL,
                         .stuck = rk_rank_set_new(), .has_run = rk_rank_set_new()};
    return g_memdup2(&watch, sizeof watch);
}

void rk_hang_watch_free(RkHangWatch *watch)
{
    if (watch) {
        rk_node_ledgers_free(watch->nodes);
        g_free(watch->ranks);
        rk_rank_set_free(watch->stuck);
        rk_rank_set_free(watch->has_run);
        g_free(watch);
    }
}

static void fetch(RkHangWatch *watch, RkLedgerChoice choice)
{
    if (choice != watch->choice) {
        g_clear_pointer(&watch->ranks, g_free);
        watch->ranks = rk_node_ledgers_fetch(watch->nodes, choice, &watch->size);
        watch->choice = choice;
    }
}

// Returns the ranks that are stuck by the ledgers of @choice, and sets how long each must run.
static RkRankSet *find_stuck(RkHangWatch *watch, RkLedgerChoice choice, int64_t *run_needed_us)
{
    fetch(watch, choice);
    g_autoptr(RkMpiWaits) waits = rk_mpi_waits_new(watch->ranks, watch->size);
    RkRankSet *stuck = rk_judge_suspect(waits);
    *run_needed_us =
        RK_PROOF_RUN_US + rk_deadlock_bytes_under_way(waits, stuck) / RK_SLOWEST_BYTES_PER_US;
    return stuck;
}

static void clear_ranks(RkRankSet **ranks)
{
    rk_rank_set_free(*ranks);
    *ranks = rk_rank_set_new();
}

static void test_suspicion(RkHangWatch *watch)
{
    g_autoptr(RkRankSet) before = watch->stuck;
    int64_t needed_before_us = watch->run_needed_us;
    watch->stuck = find_stuck(watch, RK_LEDGERS_SETTLED, &watch->run_needed_us);
    watch->tested_us = watch->now_us;
    watch->test_at_us =
        watch->now_us + MIN(watch->total.n_settled * BACK_OFF_US_PER_RANK, LAST_RETRY_US);

    // The time to run starts again when a rank joins the stuck ones, since MPI may have needed that
    // rank inside a call to make progress. A stuck rank that moved would have left them first.
    bool has_grown = !rk_rank_set_is_subset(watch->stuck, before);
    if (has_grown) {
        watch->stuck_since_us = watch->total.steady_us;
    }
    if (has_grown || watch->run_needed_us > needed_before_us) {
        clear_ranks(&watch->has_run);
    }
}

static bool is_suspect(const RkHangWatch *watch)
{
    const RkLedgerSummary *total = &watch->total;
    return watch->has_source && total->fewest_needed && total->n_waiting >= total->fewest_needed;
}

static bool is_test_due(const RkHangWatch *watch)
{
    const RkLedgerSummary *total = &watch->total;
    return watch->now_us >= watch->test_at_us || total->n_unsent <= FEW_RANKS ||
           total->n_waiting == total->size;
}

// Finds out, once in a round, whether the stuck ranks have waited enough.
static void confirm(RkHangWatch *watch)
{
    if (watch->confirmed_us == watch->now_us || rk_rank_set_is_empty(watch->stuck)) {
        return;
    }
    watch->confirmed_us = watch->now_us;
    if (!rk_rank_set_is_subset(watch->stuck, watch->has_run)) {
        rk_rank_set_free(watch->has_run);
        watch->has_run =
            rk_node_ledgers_ask_run_time(watch->nodes, watch->run_needed_us, watch->stuck_since_us);
    }
    watch->is_growing = false;
    if (watch->total.n_still > watch->total.n_settled &&
        rk_rank_set_intersects(watch->stuck, watch->has_run)) {
        int64_t run_needed_us = 0;
        g_autoptr(RkRankSet) stuck = find_stuck(watch, RK_LEDGERS_STILL, &run_needed_us);
        watch->is_growing = !rk_rank_set_is_subset(stuck, watch->stuck);
    }
}

void rk_hang_watch_add_round(RkHangWatch *watch, const GArray *summaries, int64_t now_us,
                             bool is_urgent)
{
    int64_t progress_before = watch->total.progress, before_us = watch->now_us;
    watch->now_us = now_us;
    watch->choice = RK_LEDGERS_NONE;
    watch->total = rk_node_ledgers_add_round(watch->nodes, summaries, now_us);
    if (watch->total.progress != progress_before || watch->total.progress == 0) {
        watch->progress_us = now_us;
    }

    // A rank has moved and settled again while rounds were being cancelled.
    if (watch->total.steady_us > before_us) {
        clear_ranks(&watch->stuck);
    }
    bool has_changed = watch->total.changed_us > watch->tested_us;
    if (has_changed && is_suspect(watch) && (is_urgent || is_test_due(watch))) {
        test_suspicion(watch);
    } else if (has_changed) {
        clear_ranks(&watch->stuck);
    }
    if (now_us >= watch->retry_at_us) {
        confirm(watch);
    }
    // If the stacks keep showing a thread that prevents the proof, they are sampled ever more
    // rarely. The interval is reset once no rank has seemed stuck for as long as the longest
    // interval.
    if (rk_rank_set_is_empty(watch->stuck) && now_us > watch->retry_at_us + LAST_RETRY_US) {
        watch->retry_us = 0;
    }
}

const RkRankState *rk_hang_watch_read(RkHangWatch *watch, RkLedgerChoice choice, uint32_t *size)
{
    if (choice == RK_LEDGERS_ALL) {
        confirm(watch);
    }
    fetch(watch, choice);
    *size = watch->size;
    return watch->ranks;
}

int64_t rk_hang_watch_quiet_us(const RkHangWatch *watch)
{
    return watch->now_us - watch->progress_us;
}

static bool has_waited_enough(const RkHangWatch *watch, const RkRankSet *stuck)
{
    return watch->confirmed_us == watch->now_us && !watch->is_growing &&
           !rk_rank_set_is_empty(stuck) && rk_rank_set_is_subset(stuck, watch->stuck) &&
           rk_rank_set_is_subset(stuck, watch->has_run);
}

bool rk_hang_watch_wants_stacks(const RkHangWatch *watch)
{
    return watch->now_us >= watch->retry_at_us && has_waited_enough(watch, watch->stuck);
}

RkWaitHistory rk_hang_watch_history(RkHangWatch *watch)
{
    rk_hang_watch_read(watch, RK_LEDGERS_ALL, &watch->size);
    rk_rank_set_keep(watch->has_run, watch->stuck);
    return (RkWaitHistory){
        .ranks = watch->ranks,
        .size = watch->size,
        .settled = has_waited_enough(watch, watch->has_run) ? watch->has_run : NULL,
        .was_proven = watch->proven_progress == watch->total.progress,
        .in_mpi = true,
        .quiet_us = rk_hang_watch_quiet_us(watch),
    };
}

void rk_hang_watch_note_sample(RkHangWatch *watch, bool is_proven)
{
    if (rk_hang_watch_wants_stacks(watch)) {
        watch->retry_us = CLAMP(2 * watch->retry_us, FIRST_RETRY_US, LAST_RETRY_US);
        watch->retry_at_us = watch->now_us + watch->retry_us;
    }
    watch->proven_progress = is_proven ? watch->total.progress : watch->proven_progress;
}
