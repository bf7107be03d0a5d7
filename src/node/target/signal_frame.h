/* signal_frame.h: reads what the kernel has put on a stack for a signal handler. */
#pragma once

#include "node/target/snapshot.h"

#include <signal.h>

/**
 * Tests whether the handler that thread @tid of the live @snapshot is in was called for the
 * thread's own fault, or for a signal of that kind that it raised, as abort() does; and then fills
 * @signal.
 * @sp is the stack pointer to which the handler returns.
 */
bool rk_signal_frame_read_fault(const RkSnapshot *snapshot, pid_t tid, uint64_t sp,
                                siginfo_t *signal);
