/* blocks.h: the table of blocks. It lies apart from them, where no overrun can reach it. */
#pragma once

#include "common/rank_interface/heap_layout.h"

#pragma GCC visibility push(hidden)

extern RkHeapShard rk_heap_shards[RK_HEAP_SHARDS];

/** Locks and returns the shard for the block at @address. */
RkHeapShard *rk_heap_shard_lock(uintptr_t address);
void rk_heap_shard_unlock(RkHeapShard *shard);

/* These need the shard's lock. A pointer to a block lasts until the shard changes. */

RkHeapBlock *rk_heap_shard_find(RkHeapShard *shard, uintptr_t address);

/** Replaces any block at the same address. Fails only for lack of memory. */
bool rk_heap_shard_add(RkHeapShard *shard, const RkHeapBlock *block);
void rk_heap_shard_remove(RkHeapShard *shard, RkHeapBlock *block);

/** Calls @visit, under the lock, for each block of the shard @index. */
void rk_heap_shard_visit(unsigned index, void (*visit)(RkHeapBlock *block, void *data), void *data);

/** Finds the block in whose memory @address is. Slow: it looks at all. */
bool rk_heap_blocks_find_around(uintptr_t address, RkHeapBlock *found);

/** Returns the sum of the sizes of the blocks that are in use. */
uint64_t rk_heap_blocks_live_bytes(void);

#pragma GCC visibility pop
