/* privileged_programs.h: the kernel withholds the privileges of a set-uid program from a process
 * that is traced. So a rank that is about to execute one asks the agent to let it go. */
#pragma once

#include <stdbool.h>

void rk_privileged_programs_prepare(bool is_watched);

/** Call this before the process executes @file. */
void rk_privileged_programs_notice(const char *file, bool searches_path);
