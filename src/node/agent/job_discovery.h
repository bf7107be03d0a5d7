/* job_discovery.h: what one host can contribute to the search for a job that spans hosts. */
#pragma once

#include "common/protocol/job_messages.h"
#include "node/launchers/job.h"

/** Returns the RkJobList of the user's jobs here. With a @program, only of those that run it. */
RkMessage *rk_discover_jobs(const char *program);

/**
 * Returns the RkJobHints on where the rest of @job may be. If @job is NULL, they are on the job of
 * the launcher at or below @pids, or of the user's only launcher. Fails if there are several.
 */
RkMessage *rk_discover_hints(const GArray *pids, const RkJob *job, GError **error);
