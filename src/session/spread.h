/* spread.h: takes a run to other hosts, once a launcher is about to go there. */
#pragma once

#include "session/watch.h"

/**
 * Opens the port and writes the ticket's file, by which a host's first rank can bring its agent.
 * In the Slurm job @slurm_job, unless that is NULL, starts all agents now and outside the ranks'
 * step.
 */
bool rk_spread(RkWatch *watch, const char *slurm_job, GError **error);
