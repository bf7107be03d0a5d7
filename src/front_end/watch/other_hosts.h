/* other_hosts.h: takes a run to other hosts, once a launcher is about to go there. */
#pragma once

#include "front_end/watch/watch.h"

/**
 * Opens the port and writes the ticket's file, by which a host's first rank can bring its agent.
 * In a Slurm job, starts all agents now, outside the step of the ranks. Then lets the launcher
 * that @news tells of proceed.
 */
bool rk_watch_other_hosts(RkWatch *watch, const RkNews *news, GError **error);
