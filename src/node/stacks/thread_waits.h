/* thread_waits.h: finds what each thread of one process waits for, and says so in its stack. */
#pragma once

#include "node/runtimes/python_threads.h"
#include "node/runtimes/waiter.h"

/** Completes the waiters of @views, the RkThreadViews of @snapshot. @python may be NULL. */
void rk_find_thread_waits(const RkSnapshot *snapshot, const RkPython *python, GArray *views);

/** Fills the empty @waiters from @views, once it is known which threads are parked. */
void rk_list_waiters(const GArray *views, GArray *waiters);

/** Returns the id that thread @tid has within its own PID namespace. */
pid_t rk_thread_inner_id(const RkSnapshot *snapshot, pid_t tid);
