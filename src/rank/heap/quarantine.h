/* quarantine.h: keeps freed blocks without guard pages from being used again at once. So a second
 * free is known for what it is, and a late write harms no other block. */
#pragma once

#include "common/rank_interface/heap_layout.h"

#pragma GCC visibility push(hidden)

/** Returns the memory that the allocator underneath has given for @block. */
static inline void *rk_heap_block_base(const RkHeapBlock *block)
{
    return (void *)(block->address - (UINT64_C(1) << block->alignment_bits));
}

/** Takes @block, which has just been marked as freed, and unlocks its @shard. */
void rk_heap_quarantine_add(RkHeapShard *shard, RkHeapBlock *block);

#pragma GCC visibility pop
