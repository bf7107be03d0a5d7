/* mpi_hangs.h: ends a job under `--tool mpi` whose deadlock is proven, and tells of a likely one.
 *
 * Only ranks on this host can be looked at, so a job on several hosts is never ended. */
#pragma once

#include <glib.h>

typedef struct RkMpiHangs RkMpiHangs;

RkMpiHangs *rk_mpi_hangs_new(void (*say)(const char *sentence));
void rk_mpi_hangs_free(RkMpiHangs *hangs);

/** Call it after each reading of the traces, with each RkTracedJob so far. */
void rk_mpi_hangs_watch(RkMpiHangs *hangs, const GPtrArray *jobs);
