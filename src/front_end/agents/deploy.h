/* deploy.h: has agents started on other hosts, and waits for them to connect. */
#pragma once

#include "front_end/agents/agents.h"
#include "node/launchers/starter.h"

/**
 * Brings @hosts, of the scheduler's @job or NULL, into @agents. Those that do not come are marked
 * as lost, with the reason. Fails only if the starter cannot be run at all.
 */
bool rk_agents_deploy(RkAgents *agents, RkStarter starter, const char *job, const GPtrArray *hosts,
                      GError **error);

/** Returns a new name for a ticket's file, in a folder that the other hosts are likely to share. */
char *rk_ticket_file_choose(void);

/** Writes @agents's ticket to the new private file @path. */
bool rk_ticket_file_write(const RkAgents *agents, const char *path, GError **error);
