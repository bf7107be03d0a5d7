/* pause.h: stops processes just long enough to copy their threads.
 *
 * Nothing here can leave a process stopped or lose it a signal, whenever we are killed. A thread
 * whose system call a stop would break off is read where it sleeps; see sleeping_thread.h. */
#pragma once

#include "node/target/snapshot.h"

/** Uninterruptible sleep that lasts this long is not an ordinary disk access. */
#define RK_SLEEP_PATIENCE_US G_TIME_SPAN_SECOND

/**
 * Fills each prepared RkSnapshot in @snapshots that has no obstacle yet with its threads, or gives
 * it an obstacle. A process that is slow to stop gets @timeout_us, and holds up no other.
 *
 * The processes must not be the caller's children, and no other thread may take SIGCHLD.
 *
 * Returns: false if the kernel blocked us past the timeout. The caller must then exit at once,
 * without freeing @snapshots: only that lets the processes go.
 */
bool rk_pause_and_copy(GPtrArray *snapshots, int64_t timeout_us, GError **error);
