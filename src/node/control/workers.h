/* workers.h: a rank's child processes that run its program, as those of fork() and multiprocessing.
 *
 * While a rank has breakpoints, each worker becomes an inferior of the rank's debugger and shares
 * them. The front end knows only ranks, so one process at a time stands for each: a worker that
 * stops takes its rank's place, and the other processes' stops wait until it has been resumed.
 *
 * Where a function takes a @rank, that is the rank's own process. */
#pragma once

#include "node/backend/pool.h"
#include "node/control/worker_group.h"

/** Returns the rank that @pid descends from, if @pid is not debugged yet; or NULL. */
RkInferior *rk_workers_find_parent(const RkPool *pool, pid_t pid);

/** Begins to attach to @rank's descendant @pid. Returns NULL if that is not to be followed. */
RkInferior *rk_workers_adopt(RkInferior *rank, pid_t pid);

/** The same, even if @rank has no breakpoint that a child could hit. */
RkInferior *rk_workers_adopt_always(RkInferior *rank, pid_t pid);

/** Adopts the children that @rank has forked unannounced, or before it had breakpoints. */
void rk_workers_find_new(RkInferior *rank);

/** Gives a @worker that has just been attached to its rank's breakpoints. */
void rk_workers_prepare(RkInferior *worker);

/** Returns the process to which commands for @rank go. */
RkInferior *rk_workers_find_current(RkInferior *rank);

/** Tests whether no other process of @inferior's rank is stopped, or has just begun a step. */
bool rk_workers_may_stop(const RkInferior *inferior);
