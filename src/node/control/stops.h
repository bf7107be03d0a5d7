/* stops.h: decides what each stop of a thread means for its rank. */
#pragma once

#include "node/gdb/gdb_pool.h"

/**
 * Acts on the stops that gdb has announced: a rank becomes stopped, with news of why and where, or
 * it goes on. Call it after anything that may have taken events.
 */
void rk_gdb_pool_settle(RkGdbPool *pool);

/** Returns when rk_gdb_pool_settle() has more to do without any further event. */
int64_t rk_gdb_pool_settle_at_us(const RkGdbPool *pool);
