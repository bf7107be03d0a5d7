/* workers.h: a rank's child processes that run its program, as those of fork() and multiprocessing.
 *
 * While a rank has breakpoints, each becomes an inferior of the rank's gdb and shares them. The
 * front end knows only ranks, so one process at a time speaks for each: a worker that stops takes
 * its rank's place, and the others' stops wait until that has resumed. */
#pragma once

#include "node/gdb/gdb_pool.h"

/** Returns the rank's own process that @pid descends from, if @pid is not debugged yet; or NULL. */
RkInferior *rk_workers_find_parent(const RkGdbPool *pool, pid_t pid);

/** Begins to attach to @head's descendant @pid. Returns NULL if that is not to be followed. */
RkInferior *rk_workers_adopt(RkInferior *head, pid_t pid);

/** Adopts the children that @head has forked without announcing them, or before it had breakpoints.
 */
void rk_workers_find_new(RkInferior *head);

/** Prepares a @worker that has just been attached to. */
void rk_workers_welcome(RkInferior *worker);

/** Returns the process to which commands for @head's rank go. */
RkInferior *rk_workers_find_current(RkInferior *head);

/** Tests whether no other process of its rank is stopped, or has just begun a step. */
bool rk_workers_may_speak(const RkInferior *inferior);

/** Lets @worker go on by itself. */
void rk_workers_release(RkInferior *worker);

/** Forgets those of @head's workers that have ended; if @head has, it lets the others go. */
void rk_workers_tidy(RkInferior *head);
