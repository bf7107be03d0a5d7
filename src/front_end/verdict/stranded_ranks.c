#include "front_end/verdict/stranded_ranks.h"

#include "common/base/scoped.h"
#include "front_end/verdict/deadlock_proof.h"

static bool is_held(const RkMpiWaits *waits, uint32_t rank, const RkRankThreads *threads)
{
    const RkRankLedger *ledger = waits->ranks[rank].ledger;
    // A rank past MPI_Finalize holds nobody up, but may still be writing its results.
    if (!ledger || ledger->phase == RK_PHASE_FINALIZED ||
        rk_deadlock_doubt(&waits->ranks[rank], threads, ledger->stopped) != RK_DOUBT_NONE) {
        return false;
    }
    RK_FOREACH_VALUE (const RkCaller, caller, ledger->callers) {
        if (caller->blocked && !rk_deadlock_is_surely_held(waits, rank, caller) &&
            rk_deadlock_may_end_unaided(waits, rank, caller)) {
            return false;
        }
    }
    return true;
}

bool rk_ranks_are_stranded(const RkRankState *ranks, uint32_t size, const RkReport *report)
{
    g_autofree RkRankState *states = g_memdup2(ranks, size * sizeof *ranks);
    for (uint32_t rank = 0; rank < size; rank++) {
        states[rank].still = states[rank].ledger && states[rank].ledger->whole;
    }
    g_autoptr(RkMpiWaits) waits = rk_mpi_waits_new(states, size);
    g_autofree RkRankThreads *threads = rk_rank_threads_survey(waits, report);
    g_autoptr(RkRankSet) ended =
        rk_labels_ranks_with(report->unreached, RK_CAUSES(RK_UNREACHED_EXITED));
    uint32_t n_ended = 0;
    for (uint32_t rank = 0; rank < size; rank++) {
        if (rk_rank_set_contains(ended, rank)) {
            n_ended++;
        } else if (!is_held(waits, rank, &threads[rank])) {
            return false;
        }
    }
    return n_ended > 0;
}
