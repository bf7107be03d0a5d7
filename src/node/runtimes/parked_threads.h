/* parked_threads.h: finds the threads that only another thread of their process can set going.
 *
 * Idle pools, condition variables, locks, queues and barriers all end in the same system call: a
 * wait on a private futex with no timeout. No timer, device or other process can end that wait, so
 * the thread does nothing unless another one acts first, whoever's code it runs. */
#pragma once

#include "node/runtimes/waiter.h"
#include "node/symbols/module_cache.h"

/** Since when each thread of one process has been in such a wait. */
typedef struct RkFutexHistory RkFutexHistory;

RkFutexHistory *rk_futex_history_new(void);
void rk_futex_history_free(RkFutexHistory *history);

/** Adds what the threads of @pid wait for now. It does not stop them. */
void rk_futex_history_update(RkFutexHistory *history, pid_t pid);
void rk_futex_history_clear(RkFutexHistory *history);

/** Tests, without stopping it, whether thread @tid waits for a futex or a file lock for ever. */
bool rk_thread_sleeps_on_lock(pid_t tid);

/** Sets `parked` in the stacks of @views, the RkThreadViews of @snapshot, whose waits are known. */
void rk_mark_parked_threads(const GArray *views, const RkFutexHistory *history,
                            const RkSnapshot *snapshot, RkModuleCache *modules);
