/* other_threads.h: waits until the other threads of a process have followed the one that stopped.
 *
 * On a busy host each needs a turn of the scheduler for that. Until then it may change memory, and
 * gdb refuses to read it or to write a core file. */
#pragma once

#include "node/backend/inferior.h"

/**
 * Waits until no thread of the stopped and interrupted @inferior runs, or until @deadline_us. A
 * thread that misses the deadline is stuck in the kernel, as on a file system that hangs. It cannot
 * return to the program without stopping, so later stops do not wait for it.
 */
void rk_other_threads_await(RkInferior *inferior, int64_t deadline_us);
