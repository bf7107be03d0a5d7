/* awaited_threads.h: finds the threads that each thread waits for, across a node's ranks and their
 * children. It states facts, and judges nothing. */
#pragma once

#include "node/runtimes/waiter.h"

/** Returns the thread among the RkWaiters @waiters that @waiter knows by its id, or NULL. */
const RkWaiter *rk_waiter_find_awaited(const RkWaiter *waiter, const GArray *waiters);

/** Adds each of the RkRankWaiters @ranks to @all, with positions in place of ids. */
void rk_list_thread_waits(const GArray *ranks, RkThreadWaits *all);
