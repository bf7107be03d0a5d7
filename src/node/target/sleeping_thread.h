/* sleeping_thread.h: reads a thread that sleeps in a system call, without waking it.
 *
 * The kernel does not say how much of a call's timeout is left, nor how much data it has moved. So
 * a call that a stop would break off can only be kept as it is by not stopping its thread. */
#pragma once

#include "node/target/proc_syscall.h"
#include "node/target/snapshot.h"

/** Tests whether the thread @tid of @pid sleeps in a call whose result a stop would change. */
bool rk_thread_must_not_wake(pid_t pid, pid_t tid);

/** Adds such a thread to @snapshot. Returns false, and adds nothing, if it has woken meanwhile. */
bool rk_snapshot_copy_sleeping_thread(RkSnapshot *snapshot, pid_t tid);

/**
 * Copies all threads without stopping any. A thread that runs cannot be read, and the others lack
 * most registers, so stacks can be short or missing.
 */
void rk_snapshot_copy_without_pause(RkSnapshot *snapshot);
