/* step_end.h: ends one hung step of a script on this host, and leaves the rest of the script alone.
 *
 * The step's ranks are ended first, and its launcher only if it outlives them. A launcher whose
 * ranks die gives a status that says so, while MPICH's may give 0 if it gets SIGTERM itself.
 * Nothing here waits, since the ranks cannot take a signal unless the agent serves its tracer. */
#pragma once

#include "node/watch/process_table.h"

typedef struct RkStepEnd RkStepEnd;

/** Begins to end @job and the jobs that it has spawned. Their ends are not reported as failures. */
RkStepEnd *rk_step_end_begin(RkProcessTable *process_table, RkWatchedJob *job);

/** Call now and then, until it returns true. */
bool rk_step_end_poll(RkStepEnd *end, const RkProcessTable *process_table);
void rk_step_end_free(RkStepEnd *end);
