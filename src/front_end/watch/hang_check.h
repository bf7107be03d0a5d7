/* hang_check.h: decides when a watched job is sampled, and which samples are worth a report. */
#pragma once

#include "front_end/watch/watch.h"

/**
 * Takes a round. Returns the report on a job, whose id goes to @id, that is newly proven to be
 * deadlocked or has made no progress for @hang_after_us; else NULL. One standstill is reported
 * once. A job that waits beside a lost node is reported sooner too, but without @is_hung.
 */
RkReport *rk_check_for_hang(RkWatch *watch, int64_t hang_after_us, const char **id, bool *is_hung);

/**
 * Returns, once for each, the id of a job in which a rank has failed and the launcher has left the
 * others to stand still in MPI for @hang_after_us; else NULL.
 */
const char *rk_check_for_lingering(RkWatch *watch, int64_t hang_after_us);
