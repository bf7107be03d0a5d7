/* job_discovery.h: what a host can tell a front end that looks for a job which spans hosts.
 *
 * A link is an open TCP connection, as {near, far, own, peer}: both ends, and their addresses. */
#pragma once

#include "common/model/json_fields.h"
#include "node/launchers/job.h"

/**
 * Returns a "jobs" message: {key, launcher, size, ranks, command, slurm_job, slurm_step, pid, held,
 * links} for each of the user's jobs here. The links are those of its launcher or daemon. A batch
 * script is listed too, with no key. With a @program, only jobs that run it are.
 */
json_t *rk_discover_jobs(const char *program);

/**
 * Returns a "leads" message, {key, slurm_job, launcher, srun, links}, on where the rest of @job may
 * be, or all of it if @job is NULL and @pids or the user's only launcher stand for it. With no lead
 * at all, the scheduler is to be asked. Fails if there are several launchers.
 */
json_t *rk_discover_leads(const GArray *pids, const RkJob *job, GError **error);
