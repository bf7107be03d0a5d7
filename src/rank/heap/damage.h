/* damage.h: finds afterwards that a block was misused. The bytes on each side of a block have a
 * pattern, and a freed block has a checksum, which leaves its contents as the program left them. */
#pragma once

#include "rank/heap/journal.h"

#include <stddef.h>

#pragma GCC visibility push(hidden)

void rk_heap_damage_fill_zones(const RkHeapBlock *block);

/** Reports a change beside @block, which is in use, or is being freed at @site. */
void rk_heap_damage_check_zones(RkHeapBlock *block, RkHeapSighting sighting, uint32_t site);

uint32_t rk_heap_damage_checksum(const RkHeapBlock *block);

/** Reports a change in the freed @block. */
void rk_heap_damage_check_freed(RkHeapBlock *block);

/** Checks all blocks of the shard @index. */
void rk_heap_damage_check_shard(unsigned index);

/** Reports that @site has written beside the block at @address, if the @bytes at @start differ. */
void rk_heap_damage_blame(uintptr_t address, uintptr_t start, size_t bytes, uint32_t site);

/** Notes that a fault has shown the damage to the block at @address already. */
void rk_heap_damage_excuse(uintptr_t address);

#pragma GCC visibility pop
