/* other_hosts.h: takes a run to other hosts, once a launcher is about to go there. */
#pragma once

#include "front_end/watch/watch.h"

/**
 * Opens the port and writes the ticket's file, by which a host's first rank can start its agent.
 * In a Slurm job, starts all agents now, outside the step of the ranks. Then lets the launcher
 * of @event proceed.
 */
bool rk_watch_other_hosts(RkWatch *watch, const RkRemoteLaunchEvent *event, GError **error);
