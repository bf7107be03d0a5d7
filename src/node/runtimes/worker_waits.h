/* worker_waits.h: waits for worker processes. A queue or semaphore does not say who is to fill it,
 * so this is inferred: from the workers that are at work, or if none is, from one that has died. */
#pragma once

#include "node/runtimes/waiter.h"

/** Sets `is_pooled` and `is_shared` of @view by its Python frames. */
void rk_find_python_worker_wait(RkThreadView *view);

/** Tests whether @other, of the same rank, may be working on what @waiter waits for. */
bool rk_waiter_works_for(const RkWaiter *other, const RkWaiter *waiter);

/** Returns the first of the RkDeaths in @deaths that would explain the wait of @waiter, or NULL. */
const RkDeath *rk_find_fatal_death(const RkWaiter *waiter, const GArray *deaths);
