/* wait_chains.h: follows the waits inside one rank. */
#pragma once

#include "common/model/chain.h"
#include "node/runtimes/waiter.h"

/** Returns the one of the RkWaiter in @waiters that @waiter waits for, or NULL. */
const RkWaiter *rk_waiter_find_awaited(const RkWaiter *waiter, const GArray *waiters);

/**
 * Adds to @chains the chain from the main thread of @rank, whose threads and children's threads
 * are @waiters. If that is blocked with no fault in sight, a fault among the others takes its
 * place.
 */
void rk_chains_find(uint32_t rank, const GArray *waiters, GPtrArray *chains);
