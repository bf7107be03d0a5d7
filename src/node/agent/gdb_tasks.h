/* gdb_tasks.h: gives each gdb a task of its own, so that a slow gdb delays only its own ranks.
 *
 * Whoever sends commands to a gdb holds that instance's lock. Its task takes the lock whenever gdb
 * has printed something, acts on the stops, and publishes the ranks' new states. */
#pragma once

#include "node/gdb/gdb_pool.h"

typedef struct RkGdbTasks RkGdbTasks;

/** Sends the ranks' @changes and the pool's @log to the front end. It may wait. */
typedef void (*RkPublishFunc)(const RkAnswers *changes, const RkAnswers *log, void *data);

RkGdbTasks *rk_gdb_tasks_new(RkPool *pool, RkPublishFunc publish, void *data);

/** Ends all tasks, and waits for that. */
void rk_gdb_tasks_free(RkGdbTasks *tasks);

/** Has the new @inferior attached to; or publishes that it is lost, if it has no gdb. */
void rk_gdb_tasks_add(RkGdbTasks *tasks, RkInferior *inferior);

/** Acts on what @instance's gdb has reported, and publishes the result. The caller has its lock. */
void rk_gdb_tasks_catch_up(RkGdbTasks *tasks, RkInstance *instance);

/** Has @run called with @data under @instance's lock, and returns at once. @run frees @data. */
void rk_gdb_tasks_post(RkGdbTasks *tasks, RkInstance *instance, RkTaskFunc run, void *data);
