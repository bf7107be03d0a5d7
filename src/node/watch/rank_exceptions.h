/* rank_exceptions.h: the Python exceptions that nothing has caught in a watched process. */
#pragma once

#include "node/stacks/stack_reader.h"
#include "node/watch/process_table.h"

/** Takes the file of an RK_LINK_RAISE from @process. */
void rk_rank_exceptions_take(RkWatched *process, int fd);

/** Forgets them, so that they are not blamed for a later failure of the job. */
void rk_rank_exceptions_forget(RkWatched *process);

/** Adds @tracebacks, which may be NULL, to @report as those of @process. */
void rk_rank_exceptions_report(const RkWatched *process, const GPtrArray *tracebacks,
                               bool with_locals, RkStackReader *reader, RkReport *report);

/**
 * Tests whether the exception of @process is sure to fail its job. A script may run a program that
 * is meant to fail.
 */
bool rk_rank_exceptions_fail_job(const RkWatched *process, RkStackReader *reader);
