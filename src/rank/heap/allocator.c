#include "rank/heap/allocator.h"

#include "rank/heap/blocks.h"
#include "rank/heap/damage.h"
#include "rank/heap/edges.h"
#include "rank/heap/foreign.h"
#include "rank/heap/guards.h"
#include "rank/heap/history.h"
#include "rank/heap/next.h"
#include "rank/heap/quarantine.h"
#include "rank/heap/system.h"

#include <errno.h>
#include <string.h>

enum {
    LEAST_ALIGNMENT_BITS = 4,
    // Python has its own allocator for smaller objects, so smaller blocks are not worth its frames.
    LEAST_PYTHON_BYTES = 512,
    // realloc() always moves a block up to this size, so that a use of the old pointer shows.
    MAX_MOVED_BYTES = 1024,
    // To give a block guard pages, realloc() must copy it. A larger one gets them only a few times.
    MAX_OFTEN_COPIED_BYTES = 64 * 1024,
    MAX_LARGE_COPIES = 2,
    COPIED_AT_ONCE = 16 << 20,
    // new[] keeps the count of its elements in front of them, in at most this many bytes.
    MAX_COOKIE_BYTES = 64,
    // Looking for the block around a pointer is slow. It is given up in a program that keeps
    // freeing foreign blocks, such as those of mimalloc's strdup().
    MAX_VAIN_SEARCHES = 16,
};

#define MAX_BLOCK_BYTES ((uint64_t)PTRDIFF_MAX / 2)

_Static_assert(RK_HEAP_ZONE_BYTES == 1 << LEAST_ALIGNMENT_BITS, "the zone keeps a block aligned");

static bool allocate_plain(RkHeapBlock *block, bool is_zeroed)
{
    const RkAllocator *next = rk_heap_next_allocator();
    size_t alignment = (size_t)1 << block->alignment_bits;
    size_t bytes = alignment + block->size + RK_HEAP_ZONE_BYTES;
    void *base = NULL;
    if (block->alignment_bits == LEAST_ALIGNMENT_BITS) {
        base = is_zeroed ? next->calloc(1, bytes) : next->malloc(bytes);
    } else if (next->posix_memalign(&base, alignment, bytes) != 0) {
        base = NULL;
    }
    block->address = (uintptr_t)base + alignment;
    return base != NULL;
}

static bool record(const RkHeapBlock *block)
{
    rk_heap_damage_fill_zones(block);
    RkHeapShard *shard = rk_heap_shard_lock(block->address);
    bool is_recorded = rk_heap_shard_add(shard, block);
    shard->live_bytes += is_recorded ? block->size : 0;
    rk_heap_shard_unlock(shard);
    return is_recorded;
}

static void *fail(size_t size)
{
    rk_heap_history_note_failure(size);
    errno = ENOMEM;
    return NULL;
}

// Does not count the block for its site. @block may have guard pages already.
static bool allocate(RkHeapBlock *block, bool is_zeroed)
{
    if (!block->region && !allocate_plain(block, is_zeroed) &&
        !(rk_heap_guards_flush() && allocate_plain(block, is_zeroed))) {
        return false;
    }
    if (record(block)) {
        if (block->region) {
            rk_heap_edges_watch(block);
        }
        return true;
    }
    if (block->region) {
        block->is_freed = true;
        rk_heap_guards_free(block);
    } else {
        rk_heap_next_allocator()->free(rk_heap_block_base(block));
    }
    return false;
}

void *rk_heap_allocate(const RkHeapRequest *request, const RkCaller *caller)
{
    if (rk_heap_holds_lock()) {
        return rk_heap_foreign_allocate(request->size, request->alignment, request->is_zeroed);
    }
    if (request->size > MAX_BLOCK_BYTES || request->alignment > MAX_BLOCK_BYTES) {
        return fail(request->size);
    }
    int saved_errno = errno;
    RkHeapBlock block = {.size = request->size,
                         .allocated = rk_heap_site_of(caller, request->size >= LEAST_PYTHON_BYTES),
                         .alignment_bits = request->alignment > RK_HEAP_ZONE_BYTES
                                               ? __builtin_ctzl(request->alignment)
                                               : LEAST_ALIGNMENT_BITS,
                         .family = request->family};
    rk_heap_guards_allocate(&block);
    if (!allocate(&block, request->is_zeroed)) {
        return fail(request->size);
    }
    rk_heap_history_count(block.allocated, (int64_t)block.size, 1);
    errno = saved_errno;
    return (void *)block.address;
}

// Reports the free of an @address at which no block starts. Returns false if it may be another
// allocator's block.
static bool refuse_unknown(uintptr_t address, RkHeapFamily family, uint32_t site)
{
    static _Atomic unsigned n_vain_searches;
    bool may_be_foreign = rk_heap_may_be_foreign(address);
    if (may_be_foreign && n_vain_searches >= MAX_VAIN_SEARCHES) {
        return false;
    }
    RkHeapBlock block;
    RkHeapError error = {RK_HEAP_BAD_FREE, RK_HEAP_SEEN_IN_CALL, site, .family = family};
    if (rk_heap_blocks_find_around(address, &block)) {
        error.block = &block;
        error.offset = (int64_t)(address - block.address);
        bool is_after_cookie = block.family == RK_HEAP_NEW_ARRAY && family != RK_HEAP_NEW_ARRAY &&
                               error.offset % sizeof(size_t) == 0 &&
                               error.offset <= MAX_COOKIE_BYTES;
        error.kind = is_after_cookie ? RK_HEAP_MISMATCHED_FREE : RK_HEAP_BAD_FREE;
    } else if (may_be_foreign) {
        n_vain_searches++;
        return false;
    }
    rk_heap_journal_add(&error);
    return true;
}

// Reports what is wrong with freeing @block at @site, and returns whether it can be done.
static bool check_free(RkHeapBlock *block, RkHeapFamily family, uint32_t site)
{
    if (block->is_freed || block->family != family) {
        rk_heap_journal_add(
            &(RkHeapError){block->is_freed ? RK_HEAP_DOUBLE_FREE : RK_HEAP_MISMATCHED_FREE,
                           RK_HEAP_SEEN_IN_CALL, site, block, .family = family});
    }
    if (!block->is_freed) {
        rk_heap_damage_check_zones(block, RK_HEAP_SEEN_AT_FREE, site);
    }
    return !block->is_freed;
}

// Returns NULL if there is no block of ours at @address. The allocator underneath may have given
// that of a returned block to someone else.
static RkHeapBlock *find_own(RkHeapShard *shard, uintptr_t address)
{
    RkHeapBlock *block = rk_heap_shard_find(shard, address);
    return block && block->is_returned && rk_heap_may_be_foreign(address) ? NULL : block;
}

// Unlocks @shard.
static void retire(RkHeapShard *shard, RkHeapBlock *block, uint32_t site)
{
    block->is_freed = true;
    block->freed = site;
    shard->live_bytes -= block->size;
    if (block->region) {
        RkHeapBlock copy = *block;
        rk_heap_shard_unlock(shard);
        rk_heap_guards_free(&copy);
    } else {
        rk_heap_quarantine_add(shard, block);
    }
}

void rk_heap_free(void *pointer, RkHeapFamily family, const RkCaller *caller)
{
    if (!pointer || rk_heap_holds_lock()) {
        return;
    }
    int saved_errno = errno;
    uint32_t site = rk_heap_site_of(caller, false);
    rk_heap_edges_release((uintptr_t)pointer);
    RkHeapShard *shard = rk_heap_shard_lock((uintptr_t)pointer);
    RkHeapBlock *block = find_own(shard, (uintptr_t)pointer);
    if (block && check_free(block, family, site)) {
        RkHeapBlock old = *block;
        retire(shard, block, site);
        rk_heap_history_count(old.allocated, -(int64_t)old.size, -1);
    } else {
        rk_heap_shard_unlock(shard);
        if (!block && !refuse_unknown((uintptr_t)pointer, family, site)) {
            rk_heap_next_allocator()->free(pointer);
        }
    }
    errno = saved_errno;
}

// glibc would remap a large block. So its pages are dropped as they are copied, lest the process
// need twice the memory.
static void copy(const RkHeapBlock *old, const RkHeapBlock *block)
{
    size_t bytes = old->size < block->size ? old->size : block->size, page = getpagesize(),
           done = 0;
    for (; bytes - done > COPIED_AT_ONCE; done += COPIED_AT_ONCE) {
        memcpy((char *)block->address + done, (char *)old->address + done, COPIED_AT_ONCE);
        madvise((void *)((old->address + done + page - 1) & -page), COPIED_AT_ONCE - page,
                MADV_DONTNEED);
    }
    memcpy((char *)block->address + done, (char *)old->address + done, bytes - done);
}

static bool move(const RkHeapBlock *old, RkHeapBlock *block)
{
    if (!allocate(block, false)) {
        return false;
    }
    copy(old, block);
    RkHeapShard *shard = rk_heap_shard_lock(old->address);
    RkHeapBlock *entry = rk_heap_shard_find(shard, old->address);
    if (entry && !entry->is_freed) {
        retire(shard, entry, block->allocated);
    } else {
        rk_heap_shard_unlock(shard);
    }
    return true;
}

// The old block is retired first, since another thread may be given its memory as soon as it moves.
static bool resize(const RkHeapBlock *old, RkHeapBlock *block)
{
    RkHeapShard *shard = rk_heap_shard_lock(old->address);
    RkHeapBlock *entry = rk_heap_shard_find(shard, old->address);
    if (!entry || entry->is_freed) {
        rk_heap_shard_unlock(shard);
        return false;
    }
    entry->is_returned = true;
    retire(shard, entry, block->allocated);
    char *base = rk_heap_next_allocator()->realloc(rk_heap_block_base(old),
                                                   block->size + 2 * RK_HEAP_ZONE_BYTES);
    block->address = (uintptr_t)base + RK_HEAP_ZONE_BYTES;
    return record(base ? block : old) && base;
}

static void *reallocate(const RkHeapBlock *old, size_t size, uint32_t site)
{
    RkHeapBlock block = {.size = size, .allocated = site, .alignment_bits = LEAST_ALIGNMENT_BITS};
    bool must_move = old->region || old->is_damaged || old->size <= MAX_MOVED_BYTES ||
                     old->alignment_bits != LEAST_ALIGNMENT_BITS;
    bool may_guard = old->size <= MAX_OFTEN_COPIED_BYTES ||
                     rk_heap_site_states[site].n_guarded < MAX_LARGE_COPIES;
    must_move |= may_guard && rk_heap_guards_allocate(&block);
    if (!(must_move ? move(old, &block) : resize(old, &block))) {
        return fail(size);
    }
    rk_heap_history_count(old->allocated, -(int64_t)old->size, -1);
    rk_heap_history_count(site, (int64_t)size, 1);
    return (void *)block.address;
}

// As glibc does, it frees the block if @size is 0. After a bad @pointer the program gets a new
// block.
void *rk_heap_reallocate(void *pointer, size_t size, const RkCaller *caller)
{
    if (!pointer || size > MAX_BLOCK_BYTES) {
        return rk_heap_allocate(&(RkHeapRequest){size}, caller);
    }
    if (!size) {
        rk_heap_free(pointer, RK_HEAP_MALLOC, caller);
        return NULL;
    }
    if (rk_heap_holds_lock()) {
        return rk_heap_foreign_copy(pointer, size);
    }
    int saved_errno = errno;
    uint32_t site = rk_heap_site_of(caller, size >= LEAST_PYTHON_BYTES);
    rk_heap_edges_release((uintptr_t)pointer);
    RkHeapShard *shard = rk_heap_shard_lock((uintptr_t)pointer);
    RkHeapBlock *entry = find_own(shard, (uintptr_t)pointer);
    RkHeapBlock old = entry && check_free(entry, RK_HEAP_MALLOC, site) ? *entry : (RkHeapBlock){0};
    rk_heap_shard_unlock(shard);
    void *result = old.address ? reallocate(&old, size, site)
                   : entry || refuse_unknown((uintptr_t)pointer, RK_HEAP_MALLOC, site)
                       ? rk_heap_allocate(&(RkHeapRequest){size}, caller)
                       : rk_heap_next_allocator()->realloc(pointer, size);
    errno = result ? saved_errno : ENOMEM;
    return result;
}

size_t rk_heap_usable_size(void *pointer)
{
    if (!pointer || rk_heap_holds_lock()) {
        return 0;
    }
    RkHeapShard *shard = rk_heap_shard_lock((uintptr_t)pointer);
    const RkHeapBlock *block = find_own(shard, (uintptr_t)pointer);
    size_t size = block ? block->size : 0;
    rk_heap_shard_unlock(shard);
    return block ? size : rk_heap_next_allocator()->malloc_usable_size(pointer);
}
