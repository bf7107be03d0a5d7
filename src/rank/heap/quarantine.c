#include "rank/heap/quarantine.h"

#include "rank/heap/blocks.h"
#include "rank/heap/damage.h"
#include "rank/heap/next.h"

enum {
    // These are for each shard.
    MAX_BLOCKS = 128,
    MAX_BYTES = 128 * 1024,
    // A larger or more aligned block goes back to the allocator at once, and only its record stays.
    MAX_BLOCK_BYTES = 64 * 1024,
    MAX_ALIGNMENT_BITS = 8,
    MAX_RELEASED_AT_ONCE = 8,
};

typedef struct {
    uintptr_t addresses[MAX_BLOCKS]; // A ring.
    uint32_t first, count;
    uint64_t bytes;
} Queue;

static Queue queues[RK_HEAP_SHARDS];

// Returns the memory to free, or NULL. The address of a returned block may be in use again.
static void *take_oldest(RkHeapShard *shard, Queue *queue)
{
    RkHeapBlock *block = rk_heap_shard_find(shard, queue->addresses[queue->first]);
    queue->first = (queue->first + 1) % MAX_BLOCKS;
    queue->count--;
    if (!block || !block->is_freed || block->region) {
        return NULL;
    }
    rk_heap_damage_check_freed(block);
    queue->bytes -= block->is_returned ? 0 : block->size;
    void *base = block->is_returned || block->is_damaged ? NULL : rk_heap_block_base(block);
    rk_heap_shard_remove(shard, block);
    return base;
}

// A damaged block is never freed, since the allocator's own records may be damaged with it.
void rk_heap_quarantine_add(RkHeapShard *shard, RkHeapBlock *block)
{
    Queue *queue = &queues[shard - rk_heap_shards];
    void *released[MAX_RELEASED_AT_ONCE];
    size_t n_released = 0;
    uintptr_t address = block->address;
    if (block->is_returned) {
        // realloc() has moved it.
    } else if (block->size > MAX_BLOCK_BYTES || block->alignment_bits > MAX_ALIGNMENT_BITS) {
        block->is_returned = true;
        released[n_released++] = block->is_damaged ? NULL : rk_heap_block_base(block);
    } else {
        block->checksum = rk_heap_damage_checksum(block);
        queue->bytes += block->size;
    }
    while (queue->count == MAX_BLOCKS ||
           (queue->count && queue->bytes > MAX_BYTES && n_released < MAX_RELEASED_AT_ONCE)) {
        released[n_released++] = take_oldest(shard, queue);
    }
    queue->addresses[(queue->first + queue->count++) % MAX_BLOCKS] = address;
    rk_heap_shard_unlock(shard);
    for (size_t i = 0; i < n_released; i++) {
        rk_heap_next_allocator()->free(released[i]);
    }
}
