/* environment.h: a process's environment, also where the process has overwritten it.
 *
 * /proc/PID/environ shows the memory in which the kernel has put the variables. A program that sets
 * its title for ps, as with setproctitle or Perl's $0, moves them to the heap and reuses that
 * memory. Environments are NAME=VALUE strings, each ended by a NUL. */
#pragma once

#include "node/target/snapshot.h"

/**
 * Returns the environment that the process of the live thread @tid started with; empty if it cannot
 * be read. If that has been overwritten, it returns those variables with their present values,
 * followed by what is left.
 */
GBytes *rk_environment_read(pid_t tid);

/** Tests whether rk_environment_read() has found @environment overwritten. */
bool rk_environment_is_overwritten(GBytes *environment);

/** Returns the variables that getenv() would find in @snapshot; empty if they cannot be read. */
GBytes *rk_environment_read_present(const RkSnapshot *snapshot);
