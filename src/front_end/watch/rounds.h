/* rounds.h: a round, in which the front end asks every node how its jobs are getting on. */
#pragma once

#include "front_end/watch/watch_state.h"

RkJobHistory *rk_watch_find_job(const RkWatch *watch, const char *id);

void rk_job_history_free(RkJobHistory *job);

/** Notes that @node has no more ranks of @job. */
void rk_job_history_remove_node(RkJobHistory *job, RkNode *node);

/** Does the work of rk_watch_take_round() for a caller that holds the lock on the jobs. Returns
 * false if the task was cancelled before all nodes had answered. */
bool rk_take_round(RkWatch *watch, bool whole);
