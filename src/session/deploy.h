/* deploy.h: has agents started on other hosts, and waits for their calls. */
#pragma once

#include "launchers/starter.h"
#include "session/fleet.h"

/**
 * Brings @hosts, of the scheduler's @job or NULL, into @fleet. Those that do not come are marked
 * as lost, with the reason. Fails only if the starter cannot be run at all.
 */
bool rk_fleet_deploy(RkFleet *fleet, RkStarter starter, const char *job, const GPtrArray *hosts,
                     GError **error);

/** Returns a new name for a ticket's file, in a folder that the other hosts are likely to share. */
char *rk_ticket_file_choose(void);

/** Writes @fleet's ticket to the new private file @path. */
bool rk_ticket_file_write(const RkFleet *fleet, const char *path, GError **error);
