#include "rank/heap/damage.h"

#include "rank/heap/blocks.h"
#include "rank/heap/guards.h"
#include "rank/heap/log_file.h"
#include "rank/heap/system.h"

#include <string.h>

enum {
    // It is no character and no small number, and as a pointer it faults.
    PATTERN = 0xfa,
    MAX_ZONE_BYTES = 256,
    MAX_SUMMED_BYTES = 1024,
    LEAST_PAGE_BITS = 12,
};

static size_t at_most(size_t bytes, size_t limit)
{
    return bytes < limit ? bytes : limit;
}

static size_t bytes_before(const RkHeapBlock *block)
{
    return block->region ? at_most(rk_heap_guards_room_before(block), MAX_ZONE_BYTES)
                         : RK_HEAP_ZONE_BYTES;
}

static size_t bytes_after(const RkHeapBlock *block)
{
    return block->region ? at_most(rk_heap_guards_room_after(block), MAX_ZONE_BYTES)
                         : RK_HEAP_ZONE_BYTES;
}

void rk_heap_damage_fill_zones(const RkHeapBlock *block)
{
    unsigned char *start = (unsigned char *)block->address;
    memset(start - bytes_before(block), PATTERN, bytes_before(block));
    memset(start + block->size, PATTERN, bytes_after(block));
}

static inline bool is_intact(const unsigned char *zone, size_t bytes)
{
    return !bytes || (*zone == PATTERN && memcmp(zone, zone + 1, bytes - 1) == 0);
}

static void report(RkHeapBlock *block, RkHeapError error)
{
    block->is_damaged = true;
    error.block = block;
    rk_heap_journal_add(&error);
}

// A program may protect the pages of a block that it has aligned for that. And a child of fork()
// lacks the pages that its parent has registered with the network.
static bool can_read(const RkHeapBlock *block, RkHeapSighting sighting, uintptr_t start,
                     size_t bytes)
{
    bool is_in_doubt =
        block->alignment_bits >= LEAST_PAGE_BITS ||
        (sighting == RK_HEAP_SEEN_LATER && rk_log_files_process() != RK_HEAP_OF_RANK);
    return !is_in_doubt || !bytes ||
           (rk_heap_is_readable(start) && rk_heap_is_readable(start + bytes - 1));
}

static int64_t first_changed_offset(const RkHeapBlock *block, const unsigned char *zone,
                                    size_t bytes)
{
    const unsigned char *at = zone;
    while (*at == PATTERN && at < zone + bytes - 1) {
        at++;
    }
    return at - (const unsigned char *)block->address;
}

void rk_heap_damage_check_zones(RkHeapBlock *block, RkHeapSighting sighting, uint32_t site)
{
    const unsigned char *start = (const unsigned char *)block->address, *end = start + block->size;
    size_t before = bytes_before(block), after = bytes_after(block);
    if (block->is_damaged) {
        return;
    }
    if (can_read(block, sighting, (uintptr_t)end, after) && !is_intact(end, after)) {
        report(block, (RkHeapError){RK_HEAP_OVERRUN, sighting, site,
                                    .offset = first_changed_offset(block, end, after)});
    } else if (can_read(block, sighting, block->address - before, before) &&
               !is_intact(start - before, before)) {
        report(block, (RkHeapError){RK_HEAP_UNDERRUN, sighting, site,
                                    .offset = first_changed_offset(block, start - before, before)});
    }
}

// The last word may reach into the zone after the block.
uint32_t rk_heap_damage_checksum(const RkHeapBlock *block)
{
    uint64_t sum = 0, word;
    for (size_t at = 0; at < at_most(block->size, MAX_SUMMED_BYTES); at += sizeof word) {
        memcpy(&word, (const char *)block->address + at, sizeof word);
        sum = (sum << 7 | sum >> 57) + word;
    }
    return sum * UINT64_C(0x9e3779b97f4a7c15) >> 32 ^ sum >> 32;
}

void rk_heap_damage_check_freed(RkHeapBlock *block)
{
    if (!block->is_damaged && !block->region && !block->is_returned &&
        can_read(block, RK_HEAP_SEEN_LATER, block->address,
                 at_most(block->size + sizeof(uint64_t), MAX_SUMMED_BYTES)) &&
        rk_heap_damage_checksum(block) != block->checksum) {
        report(block, (RkHeapError){RK_HEAP_USE_AFTER_FREE, RK_HEAP_SEEN_LATER});
    }
}

static void check_block(RkHeapBlock *block, void *data)
{
    (void)data;
    if (block->is_freed) {
        rk_heap_damage_check_freed(block);
    } else {
        rk_heap_damage_check_zones(block, RK_HEAP_SEEN_LATER, 0);
    }
}

void rk_heap_damage_check_shard(unsigned index)
{
    rk_heap_shard_visit(index, check_block, NULL);
}

void rk_heap_damage_blame(uintptr_t address, uintptr_t start, size_t bytes, uint32_t site)
{
    const unsigned char *zone = (const unsigned char *)start;
    RkHeapShard *shard = rk_heap_shard_lock(address);
    RkHeapBlock *block = rk_heap_shard_find(shard, address);
    if (block && !block->is_freed && !block->is_damaged &&
        can_read(block, RK_HEAP_SEEN_WRITING, start, bytes) && !is_intact(zone, bytes)) {
        report(block, (RkHeapError){start < address ? RK_HEAP_UNDERRUN : RK_HEAP_OVERRUN,
                                    RK_HEAP_SEEN_WRITING, site,
                                    .offset = first_changed_offset(block, zone, bytes)});
    }
    rk_heap_shard_unlock(shard);
}

void rk_heap_damage_excuse(uintptr_t address)
{
    RkHeapShard *shard = rk_heap_shard_lock(address);
    RkHeapBlock *block = rk_heap_shard_find(shard, address);
    if (block) {
        block->is_damaged = true;
    }
    rk_heap_shard_unlock(shard);
}
