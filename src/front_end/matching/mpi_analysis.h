/* mpi_analysis.h: follows the traces that the ranks write under `rankle check --tool mpi`. */
#pragma once

#include "front_end/matching/traced_job.h"
#include "node/doctor/binary.h"

typedef struct RkMpiAnalysis RkMpiAnalysis;

/** @checked is the set of --ranks, or NULL. It and @binaries must outlive the result. */
RkMpiAnalysis *rk_mpi_analysis_new(const char *folder, const RkRankSet *checked,
                                   RkBinaryCache *binaries);
void rk_mpi_analysis_free(RkMpiAnalysis *analysis);

/** Takes in some of what is new. Returns whether a rank may have much more. */
bool rk_mpi_analysis_poll(RkMpiAnalysis *analysis);

/** Returns each RkTracedJob so far. The list only grows. */
const GPtrArray *rk_mpi_analysis_get_jobs(const RkMpiAnalysis *analysis);

/** After the job: reads the rest, removes the folder, and returns each RkTracedRank. */
const GPtrArray *rk_mpi_analysis_finish(RkMpiAnalysis *analysis);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMpiAnalysis, rk_mpi_analysis_free)
