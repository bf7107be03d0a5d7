/* status_cache.h: makes gdb's reads of /proc at each stop cheap.
 *
 * Whenever waitpid() has nothing for it, gdb reads /proc/PID/status of every process, to find main
 * threads that have ended. With 16 ranks that is most of the cost of a stop. Those reads get a
 * recent copy instead. gdb still finds each zombie, since restart.h keeps waking it.
 *
 * At each stop gdb also reads the thread's stat, only to learn its processor. That is copied too.
 */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

#include <stdio.h>

/** Returns a stream to stand for the file @path, or NULL if the file itself must be opened. */
FILE *rk_status_cache_open(const RkTracees *tracees, const char *path);
