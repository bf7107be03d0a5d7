/* privileged_programs.h: the kernel withholds the privileges of a set-uid or set-gid program, or of
 * one with capabilities, from a process that is traced. So the process asks the agent to let it go
 * first. This may run in a signal handler, and in a child of vfork(). */
#pragma once

#include "rank/preload/exec_calls.h"

/** Call this before main(). Returns the listener for rk_exec_calls_prepare(). */
const RkExecListener *rk_privileged_programs_prepare(void);
