/* rank_threads.h: what the stacks add to the ledgers: where each rank is in the user's code, and
 * whether it has a thread that the ledger does not account for. */
#pragma once

#include "common/model/report.h"
#include "front_end/verdict/mpi_waits.h"
#include "node/runtimes/frame_roles.h"

typedef struct {
    RkActivity activity;  /* Of the thread in a recorded call, else of the main one. */
    const RkStack *stack; /* Of that thread, or NULL. */
    bool confirmed;       /* A stack shows a thread in a call that the ledger has too. */
    bool has_other;       /* Another thread may still call MPI: no evidence says that it cannot. */
} RkRankThreads;

/** Returns an entry for each rank of @waits, pointing into @report. Free with g_free(). */
RkRankThreads *rk_rank_threads_survey(const RkMpiWaits *waits, const RkReport *report);
