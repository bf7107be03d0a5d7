/* memory_lock.h: finds the processes whose memory cannot be read without hanging.
 *
 * A thread that waits for a dead file system or device can hold its process's address space locked.
 * Whoever then reads that process's environ, cmdline, maps or mem sleeps too, until SIGKILL. */
#pragma once

#include "node/target/proc.h"

/**
 * Returns the set of those @pids (pid_t) whose address space stays locked, with GINT_TO_POINTER()
 * keys. It takes about a second if there are any, and leaves a thread asleep on each such lock.
 */
GHashTable *rk_find_locked_processes(const GArray *pids);
