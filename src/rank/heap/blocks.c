/* Each shard is a hash table with linear probing. */
#include "rank/heap/blocks.h"

#include "rank/heap/system.h"

enum {
    FIRST_SLOTS = 128,
};

_Static_assert(RK_LOCK_JOURNAL - RK_LOCK_FIRST_SHARD == RK_HEAP_SHARDS, "a lock for each shard");

RkHeapShard rk_heap_shards[RK_HEAP_SHARDS];

static inline uint64_t hash(uintptr_t address)
{
    uint64_t mixed = address * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 24;
}

RkHeapShard *rk_heap_shard_lock(uintptr_t address)
{
    unsigned index = hash(address) % RK_HEAP_SHARDS;
    rk_heap_lock(RK_LOCK_FIRST_SHARD + index);
    return &rk_heap_shards[index];
}

void rk_heap_shard_unlock(RkHeapShard *shard)
{
    rk_heap_unlock(RK_LOCK_FIRST_SHARD + (shard - rk_heap_shards));
}

static inline uint64_t home_of(const RkHeapShard *shard, uintptr_t address)
{
    return hash(address) / RK_HEAP_SHARDS & (shard->n_slots - 1);
}

// Returns the slot of @address, or the empty one where it would be.
static inline RkHeapBlock *find_slot(const RkHeapShard *shard, uintptr_t address)
{
    uint64_t i = home_of(shard, address);
    while (shard->slots[i].address && shard->slots[i].address != address) {
        i = (i + 1) & (shard->n_slots - 1);
    }
    return &shard->slots[i];
}

RkHeapBlock *rk_heap_shard_find(RkHeapShard *shard, uintptr_t address)
{
    RkHeapBlock *block = shard->slots ? find_slot(shard, address) : NULL;
    return block && block->address ? block : NULL;
}

static void enlarge(RkHeapShard *shard)
{
    RkHeapShard old = *shard, larger = old;
    larger.n_slots = old.n_slots ? 2 * old.n_slots : FIRST_SLOTS;
    if (!(larger.slots = rk_heap_map(larger.n_slots * sizeof *larger.slots))) {
        return;
    }
    for (uint64_t i = 0; i < old.n_slots; i++) {
        if (old.slots[i].address) {
            *find_slot(&larger, old.slots[i].address) = old.slots[i];
        }
    }
    *shard = larger;
    if (old.slots) {
        rk_heap_unmap(old.slots, old.n_slots * sizeof *old.slots);
    }
}

bool rk_heap_shard_add(RkHeapShard *shard, const RkHeapBlock *block)
{
    if (4 * shard->n_blocks >= 3 * shard->n_slots) {
        enlarge(shard);
    }
    if (shard->n_blocks + 1 >= shard->n_slots) {
        return false;
    }
    RkHeapBlock *slot = find_slot(shard, block->address);
    shard->n_blocks += !slot->address;
    *slot = *block;
    return true;
}

// Later blocks move up into the gap, unless that would put them before their home.
void rk_heap_shard_remove(RkHeapShard *shard, RkHeapBlock *block)
{
    uint64_t mask = shard->n_slots - 1, gap = block - shard->slots;
    for (uint64_t i = (gap + 1) & mask; shard->slots[i].address; i = (i + 1) & mask) {
        if (((i - home_of(shard, shard->slots[i].address)) & mask) >= ((i - gap) & mask)) {
            shard->slots[gap] = shard->slots[i];
            gap = i;
        }
    }
    shard->slots[gap].address = 0;
    shard->n_blocks--;
}

void rk_heap_shard_visit(unsigned index, void (*visit)(RkHeapBlock *block, void *data), void *data)
{
    RkHeapShard *shard = &rk_heap_shards[index];
    rk_heap_lock(RK_LOCK_FIRST_SHARD + index);
    for (uint64_t i = 0; i < shard->n_slots; i++) {
        if (shard->slots[i].address) {
            visit(&shard->slots[i], data);
        }
    }
    rk_heap_unlock(RK_LOCK_FIRST_SHARD + index);
}

typedef struct {
    uintptr_t address;
    RkHeapBlock found;
} Search;

static void keep_if_around(RkHeapBlock *block, void *data)
{
    Search *search = data;
    if (search->address - block->address <= block->size && !block->is_returned) {
        search->found = *block;
    }
}

bool rk_heap_blocks_find_around(uintptr_t address, RkHeapBlock *found)
{
    Search search = {address};
    for (unsigned i = 0; i < RK_HEAP_SHARDS && !search.found.address; i++) {
        rk_heap_shard_visit(i, keep_if_around, &search);
    }
    *found = search.found;
    return found->address != 0;
}

uint64_t rk_heap_blocks_live_bytes(void)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < RK_HEAP_SHARDS; i++) {
        sum += __atomic_load_n(&rk_heap_shards[i].live_bytes, __ATOMIC_RELAXED);
    }
    return sum;
}
