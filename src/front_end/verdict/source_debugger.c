#include "common/base/scoped.h"
#include "front_end/verdict/sources.h"

static bool is_in_wait(const RkJobGraph *job, uint32_t rank)
{
    const RkRankLedger *ledger = rank < job->waits->size ? job->waits->ranks[rank].ledger : NULL;
    return rk_group_wait_of(job->group_waits, rank) ||
           (ledger && (rk_rank_ledger_call(ledger, 0) || ledger->phase == RK_PHASE_FINALIZING));
}

void rk_source_debugger(RkJobGraph *job)
{
    const RkWaitHistory *history = job->history;
    if (!history->stops) {
        return;
    }
    RK_FOREACH_VALUE (const RkRankStop, stop, history->stops) {
        RK_FOREACH_RANK (rank, stop->ranks) {
            // A rank that has faulted or hit a breakpoint inside MPI was not waiting there.
            if (rank < job->size && !(history->sees_through_halts && stop->kind == RK_HALT_PLAIN &&
                                      is_in_wait(job, rank))) {
                job->ranks[rank].hindrance = RK_HINDRANCE_DEBUGGER;
                job->ranks[rank].stop = stop;
            }
        }
    }
}
