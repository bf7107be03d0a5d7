/* launch_end.h: ends a launch that Rankle has started. */
#pragma once

#include <sys/types.h>

/** Asks @launch and all under it to end, and kills what has not after a few seconds. */
void rk_launch_end(pid_t launch);

/** The same for one that leads a process group, which has what a script has left behind. */
void rk_launch_end_with_group(pid_t launch);
