/* deploy.h: has agents started on other hosts, and waits for them to connect. */
#pragma once

#include "front_end/agents/agents.h"
#include "node/launchers/slurm.h"
#include "node/launchers/starter.h"

/**
 * Brings @hosts, of the scheduler's @job or NULL, into @agents. Those that do not come are marked
 * as lost, with the reason. A site's own command takes the place of ssh. Fails only if the
 * command cannot be run at all.
 */
bool rk_agents_deploy_by_ssh(RkAgents *agents, const char *job, const GPtrArray *hosts,
                             GError **error);

/** The same by srun, for @hosts of the job at @place. */
bool rk_agents_deploy_in_job(RkAgents *agents, const RkSlurmPlace *place, const GPtrArray *hosts,
                             GError **error);
