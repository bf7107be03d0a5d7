/* wait_chains.h: follows the waits inside one rank. */
#pragma once

#include "common/model/chain.h"
#include "node/runtimes/waiter.h"

/** Returns the one of the RkWaiter in @waiters that @waiter waits for, or NULL. */
const RkWaiter *rk_waiter_find_awaited(const RkWaiter *waiter, const GArray *waiters);

/**
 * Adds to @chains the chain of waits that starts at the main thread of @rank. @waiters are the
 * threads of the rank and of its children. If the main thread is blocked and its chain shows no
 * fault, a faulty chain among the other threads is added instead.
 */
void rk_chains_find(uint32_t rank, const GArray *waiters, GPtrArray *chains);
