/* mpi_follower.h: the front end's part of `--tool mpi`. It reads the ranks' traces while the job
 * runs, and then writes a log for each rank in the sanitizers' form, so that one reader serves. */
#pragma once

#include "common/model/report.h"

typedef struct RkMpiFollower RkMpiFollower;

/** Prepares the folder of @logs. @checked, which may be NULL, must outlive the result. */
RkMpiFollower *rk_mpi_follower_new(const char *logs, const RkRankSet *checked,
                                   void (*say)(const char *sentence), GError **error);
void rk_mpi_follower_free(RkMpiFollower *follower);

/** Reads what is new, and ends a job that is deadlocked. Returns when to call it again. */
int64_t rk_mpi_follower_poll(RkMpiFollower *follower);

/** Writes the logs, after the job. */
bool rk_mpi_follower_finish(RkMpiFollower *follower, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMpiFollower, rk_mpi_follower_free)
