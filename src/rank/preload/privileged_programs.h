/* privileged_programs.h: the kernel withholds the privileges of a set-uid program from a process
 * that is traced. So a rank that is about to execute one asks the agent to let it go. */
#pragma once

#include <stdbool.h>

/** Call this before main(), so that a child of vfork() has no function to look up. */
__attribute__((visibility("hidden"))) void rk_privileged_programs_prepare(bool is_watched);
