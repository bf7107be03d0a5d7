/* file_waits.h: recognises a thread that is blocked on a pipe, a FIFO or a file lock. */
#pragma once

#include "node/runtimes/waiter.h"

/** Sets the wait of @view, a thread of the live process in @snapshot, if it is of these kinds. */
void rk_find_file_wait(RkThreadView *view, const RkSnapshot *snapshot);

/**
 * Forgets the waits on pipes and file locks, in the RkRankWaiters @ranks, of threads that have
 * moved on since their snapshot. All threads that keep theirs were asleep at one and the same
 * moment. Without this, two processes that talk through pipes could seem to wait for each other.
 */
void rk_forget_passing_file_waits(const GArray *ranks);
