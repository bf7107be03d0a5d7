/* launch_end.h: ends processes of a launch that Rankle has started, with all that runs under them:
 * SIGTERM, and SIGKILL for what is left after a few seconds. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct RkTermination RkTermination;

/** Sends SIGTERM to the processes @pids (pid_t) and their descendants. */
RkTermination *rk_termination_begin(const GArray *pids);

/** Returns whether all have ended, or have now been killed for taking too long. Never waits. */
bool rk_termination_poll(RkTermination *termination);
void rk_termination_free(RkTermination *termination);

/** Does all of that for @launch, and waits for it. */
void rk_launch_end(pid_t launch);

/** The same for one that leads a process group, which has what a script has left behind. */
void rk_launch_end_with_group(pid_t launch);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTermination, rk_termination_free)
