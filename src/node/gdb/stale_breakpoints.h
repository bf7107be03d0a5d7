/* stale_breakpoints.h: finds a dead gdb's breakpoints in a process that has no record of them. */
#pragma once

#include <sys/types.h>

/**
 * Restores each instruction of @pid that differs from its file only by being a breakpoint. That is
 * too late for a thread that has met one, so it is the last resort; see node/recovery/layout.h.
 */
void rk_stale_breakpoints_remove(pid_t pid);
