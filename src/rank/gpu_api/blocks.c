#include "rank/gpu_api/blocks.h"

#include "rank/gpu_api/lock.h"

#include <search.h>
#include <stdlib.h>

static void *blocks; // A tree of search.h, in which blocks that overlap are equal.
static _Atomic uint64_t last_serial, serial_at_reset;

static int compare(const void *a, const void *b)
{
    const RkBlock *x = a, *y = b;
    if ((x->memory == RK_ARRAY) != (y->memory == RK_ARRAY)) {
        return x->memory == RK_ARRAY ? 1 : -1;
    }
    return x->start < y->start ? -(y->start - x->start >= x->size) : x->start - y->start >= y->size;
}

static RkBlock *find(const RkBlock *range)
{
    RkBlock **found = tfind(range, &blocks, compare);
    return found ? *found : NULL;
}

static bool copy_overlapping(const RkBlock *range, RkBlock *copy)
{
    rk_gpu_lock();
    const RkBlock *found = find(range);
    if (found) {
        *copy = *found;
    }
    rk_gpu_unlock();
    return found != NULL;
}

bool rk_blocks_find(uintptr_t address, RkBlock *block)
{
    return copy_overlapping(&(RkBlock){address, 1}, block);
}

bool rk_blocks_find_array(uintptr_t handle, RkBlock *block)
{
    return copy_overlapping(&(RkBlock){handle, 1, RK_ARRAY}, block);
}

// Each search finds the root of a subtree, so the recursion is as deep as the tree.
static void visit_range(uintptr_t start, uintptr_t end, void (*visit)(const RkBlock *block))
{
    RkBlock block;
    if (start < end && copy_overlapping(&(RkBlock){start, end - start}, &block)) {
        visit(&block);
        visit_range(start, block.start, visit);
        visit_range(block.size < end - block.start ? block.start + block.size : end, end, visit);
    }
}

void rk_blocks_visit(void (*visit)(const RkBlock *block))
{
    visit_range(0, UINTPTR_MAX, visit);
}

bool rk_block_is_unfreed(const RkBlock *block)
{
    return !block->freed && block->memory != RK_REGISTERED && block->memory != RK_IMPORTED &&
           block->memory != RK_UNSIZED;
}

static void log_if_leaked(const RkBlock *block)
{
    RkMistake leak = {"leak", block->allocated, .function = block->function};
    const char *call = block->function->name;
    if (!rk_block_is_unfreed(block)) {
        return;
    }
    if (block->memory == RK_ARRAY) {
        rk_journal_add(leak, "an array from %s is never freed", call);
    } else {
        rk_journal_add(leak, "%zu bytes from %s are never freed", (size_t)block->size, call);
    }
}

void rk_blocks_remove(const RkBlock *block)
{
    rk_gpu_lock();
    RkBlock *found = find(block);
    if (found && found->serial == block->serial) {
        tdelete(found, &blocks, compare);
        free(found);
    }
    rk_gpu_unlock();
}

void rk_blocks_set_freed(const RkBlock *block, const RkSite *freed)
{
    rk_gpu_lock();
    RkBlock *found = find(block);
    if (found && found->serial == block->serial) {
        found->freed = freed;
    }
    rk_gpu_unlock();
}

void rk_blocks_add(const RkBlock *block)
{
    for (RkBlock old; copy_overlapping(block, &old); rk_blocks_remove(&old)) {
        if (rk_block_predates_reset(&old)) {
            log_if_leaked(&old);
        }
    }
    RkBlock *copy = malloc(sizeof *copy);
    if (!copy) {
        return;
    }
    *copy = *block;
    copy->serial = ++last_serial;
    rk_gpu_lock();
    RkBlock **kept = tsearch(copy, &blocks, compare);
    if (!kept || *kept != copy) {
        free(copy);
    }
    rk_gpu_unlock();
}

void rk_blocks_note_reset(void)
{
    serial_at_reset = last_serial;
}

bool rk_block_predates_reset(const RkBlock *block)
{
    return block->serial <= serial_at_reset;
}

static void visit_block(const void *node, VISIT visit, int depth)
{
    (void)depth;
    if (visit == postorder || visit == leaf) {
        log_if_leaked(*(RkBlock *const *)node);
    }
}

void rk_blocks_log_leaks(void)
{
    rk_gpu_lock();
    void *all = blocks;
    blocks = NULL;
    rk_gpu_unlock();
    twalk(all, visit_block);
    tdestroy(all, free);
}

void rk_blocks_reset(void)
{
    tdestroy(blocks, free);
    blocks = NULL;
}
