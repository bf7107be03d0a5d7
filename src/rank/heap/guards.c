/* Regions are made and removed with the C library's mmap(), madvise() and munmap(), and with no
 * lock held. MPI hooks those functions to learn that memory has gone which it has registered with
 * the network, and its hooks allocate. */
#include "rank/heap/guards.h"

#include "rank/heap/blocks.h"
#include "rank/heap/budget.h"
#include "rank/heap/sites.h"
#include "rank/heap/system.h"

#include <sys/resource.h>

enum {
    // Linux allows 65,530 mappings by default, and these take at most a third of them.
    MAX_LIVE = 8192,
    MAX_FREED = 2048,
    MAX_REGIONS = 1 + MAX_LIVE + MAX_FREED,
    PAGES_AFTER = 16,
    // A freed block up to this size keeps its contents, so that a program that reads them goes on
    // as it would alone.
    MAX_KEPT_BYTES = 256 * 1024,
    MAX_ALL_KEPT_BYTES = 32 << 20,
    MAX_ALL_FREED_BYTES = 1 << 30,

    // So many blocks of each site in the user's code have the first claim.
    FIRST_BLOCKS = 32,
    // What a region is taken to cost, from its mmap() to its munmap().
    REGION_COST_US = 10,
    PAGE_COST_US = 1,
};

typedef struct {
    _Atomic uintptr_t start; // 0 if it is not in use.
    uintptr_t end;
    RkHeapBlock block;
} Region;

static struct {
    bool is_open, has_address_limit;
    RkHeapGuarding guarding;
    RkHeapEdge edge;
    uintptr_t page_bytes;
} settings;

static RkHeapBudget first_budget = {300 * 1000, 3}, common_budget = {10 * 1000, 2};

static Region regions[MAX_REGIONS];
static uint16_t vacant[MAX_REGIONS], freed[MAX_REGIONS]; // A stack, and a ring.
static size_t n_vacant, first_freed, n_freed, kept_bytes, freed_bytes;
static _Atomic size_t last_region, n_live;

void rk_heap_guards_open(RkHeapGuarding guarding, RkHeapEdge edge)
{
    struct rlimit limit;
    settings.has_address_limit =
        getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    settings.guarding = guarding;
    settings.edge = edge;
    settings.page_bytes = (uintptr_t)getpagesize();
    settings.is_open = guarding != RK_HEAP_GUARD_NONE;
}

bool rk_heap_guards_has_first_claim(const RkHeapBlock *block)
{
    const RkSiteState *site = &rk_heap_site_states[block->allocated];
    return site->is_suspect || (site->owner == RK_CODE_OF_USER && site->n_guarded < FIRST_BLOCKS);
}

// A new block's pages would fault alone too. It is when the block is made again and again that the
// allocator would have had them ready.
static bool is_worth_guarding(const RkHeapBlock *block)
{
    const RkSiteState *site = &rk_heap_site_states[block->allocated];
    if (!settings.is_open || site->owner < RK_CODE_OF_PACKAGE || n_live >= MAX_LIVE ||
        (UINT64_C(1) << block->alignment_bits) > settings.page_bytes) {
        return false;
    }
    int64_t pages_us = (int64_t)(block->size / settings.page_bytes) * PAGE_COST_US;
    int64_t cost_us = REGION_COST_US + (site->n_guarded > site->live_blocks ? pages_us : 0);
    return settings.guarding == RK_HEAP_GUARD_ALL ||
           (rk_heap_guards_has_first_claim(block) &&
            rk_heap_budget_spend(&first_budget, cost_us)) ||
           (n_live < MAX_LIVE / 4 && rk_heap_budget_spend(&common_budget, cost_us));
}

static uintptr_t round_up(uintptr_t bytes, uintptr_t unit)
{
    return (bytes + unit - 1) & -unit;
}

static uintptr_t data_start(const RkHeapBlock *block)
{
    return block->address & -settings.page_bytes;
}

static uintptr_t data_end(const RkHeapBlock *block)
{
    return round_up(block->address + block->size, settings.page_bytes);
}

size_t rk_heap_guards_room_before(const RkHeapBlock *block)
{
    return block->address - data_start(block);
}

size_t rk_heap_guards_room_after(const RkHeapBlock *block)
{
    return data_end(block) - block->address - block->size;
}

size_t rk_heap_guards_bytes_after(void)
{
    size_t n_pages = settings.has_address_limit ? 2 : PAGES_AFTER;
    return settings.is_open ? n_pages * settings.page_bytes : 0;
}

static bool add_region(RkHeapBlock *block, uintptr_t start, uintptr_t end)
{
    rk_heap_lock(RK_LOCK_REGIONS);
    block->region = n_vacant                        ? vacant[--n_vacant]
                    : last_region < MAX_REGIONS - 1 ? ++last_region
                                                    : 0;
    if (block->region) {
        Region *region = &regions[block->region];
        region->end = end;
        region->block = *block;
        region->start = start;
        n_live++;
    }
    rk_heap_unlock(RK_LOCK_REGIONS);
    return block->region;
}

bool rk_heap_guards_allocate(RkHeapBlock *block)
{
    if (!is_worth_guarding(block)) {
        return false;
    }
    uintptr_t page = settings.page_bytes, alignment = (uintptr_t)1 << block->alignment_bits;
    bool is_exact = settings.edge == RK_HEAP_EDGE_EXACT && alignment == RK_HEAP_ZONE_BYTES;
    uintptr_t data_bytes = round_up(block->size, page);
    uintptr_t bytes = page + data_bytes + rk_heap_guards_bytes_after();
    char *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return false;
    }
    block->address = (uintptr_t)start + page;
    if (settings.edge != RK_HEAP_EDGE_START) {
        block->address += data_bytes - round_up(block->size, is_exact ? 1 : alignment);
    }
    if (mprotect(start + page, data_bytes, PROT_READ | PROT_WRITE) != 0 ||
        !add_region(block, (uintptr_t)start, (uintptr_t)start + bytes)) {
        munmap(start, bytes);
        return false;
    }
    rk_heap_site_states[block->allocated].n_guarded++;
    return true;
}

static size_t bytes_kept_by(const RkHeapBlock *block)
{
    return block->size <= MAX_KEPT_BYTES ? data_end(block) - data_start(block) : 0;
}

// The newest may be of any size, unless addresses are scarce.
static bool has_too_many_freed(void)
{
    return n_freed > MAX_FREED || kept_bytes > MAX_ALL_KEPT_BYTES ||
           (settings.has_address_limit ? freed_bytes > MAX_ALL_KEPT_BYTES
                                       : freed_bytes > MAX_ALL_FREED_BYTES && n_freed > 1);
}

static bool remove_oldest_freed(bool in_any_case)
{
    rk_heap_lock(RK_LOCK_REGIONS);
    if (!n_freed || !(in_any_case || has_too_many_freed())) {
        rk_heap_unlock(RK_LOCK_REGIONS);
        return false;
    }
    Region *region = &regions[freed[first_freed]];
    uintptr_t start = region->start, bytes = region->end - start, address = region->block.address;
    region->start = 0;
    vacant[n_vacant++] = freed[first_freed];
    first_freed = (first_freed + 1) % MAX_REGIONS;
    n_freed--;
    kept_bytes -= bytes_kept_by(&region->block);
    freed_bytes -= bytes;
    rk_heap_unlock(RK_LOCK_REGIONS);

    RkHeapShard *shard = rk_heap_shard_lock(address);
    RkHeapBlock *block = rk_heap_shard_find(shard, address);
    if (block) {
        rk_heap_shard_remove(shard, block);
    }
    rk_heap_shard_unlock(shard);
    munmap((void *)start, bytes);
    return true;
}

void rk_heap_guards_free(const RkHeapBlock *block)
{
    Region *region = &regions[block->region];
    void *data = (void *)data_start(block);
    size_t data_bytes = data_end(block) - data_start(block);
    region->block = *block;
    if (!bytes_kept_by(block)) {
        madvise(data, data_bytes, MADV_DONTNEED);
    }
    mprotect((void *)region->start, region->end - region->start, PROT_NONE);
    rk_heap_lock(RK_LOCK_REGIONS);
    freed[(first_freed + n_freed++) % MAX_REGIONS] = block->region;
    kept_bytes += bytes_kept_by(block);
    freed_bytes += region->end - region->start;
    n_live--;
    rk_heap_unlock(RK_LOCK_REGIONS);
    while (remove_oldest_freed(false)) {
    }
}

bool rk_heap_guards_flush(void)
{
    bool had_any = false;
    while (remove_oldest_freed(true)) {
        had_any = true;
    }
    return had_any;
}

bool rk_heap_guards_explain(uintptr_t address, RkHeapBlock *block, RkHeapError *error)
{
    for (const Region *region = regions + 1; region <= regions + last_region; region++) {
        uintptr_t start = region->start;
        if (start && address >= start && address < region->end) {
            *block = region->block;
            error->offset = (int64_t)(address - block->address);
            error->kind = block->is_freed     ? RK_HEAP_USE_AFTER_FREE
                          : error->offset < 0 ? RK_HEAP_UNDERRUN
                                              : RK_HEAP_OVERRUN;
            // The program may protect the pages of its own block.
            return block->is_freed || address < data_start(block) || address >= data_end(block);
        }
    }
    return false;
}

// The last page stays closed, so that an overrun that goes on and on does not reach other memory.
bool rk_heap_guards_admit(const RkHeapBlock *block, uintptr_t address)
{
    const Region *region = &regions[block->region];
    bool is_before = address < data_start(block);
    uintptr_t start = is_before ? region->start : data_start(block);
    uintptr_t end = is_before ? data_start(block) : region->end - settings.page_bytes;
    return address < end && mprotect((void *)start, end - start, PROT_READ | PROT_WRITE) == 0;
}
