#include "rank/gpu_api/blocks.h"

#include <search.h>
#include <stdlib.h>

static void *blocks; // A tree of search.h, in which blocks that overlap are equal.

static int compare(const void *a, const void *b)
{
    const RkBlock *x = a, *y = b;
    return x->start < y->start ? -(y->start - x->start >= x->size) : x->start - y->start >= y->size;
}

static RkBlock *find(const RkBlock *range)
{
    RkBlock **found = tfind(range, &blocks, compare);
    return found ? *found : NULL;
}

RkBlock *rk_blocks_find(uintptr_t address)
{
    return find(&(RkBlock){address, 1});
}

static void log_if_leaked(const RkBlock *block)
{
    if (!block->freed && block->memory != RK_REGISTERED) {
        rk_journal_add((RkMistake){"leak", block->allocated}, "%zu bytes from %s are never freed",
                       (size_t)block->size, block->call);
    }
}

void rk_blocks_remove(RkBlock *block)
{
    tdelete(block, &blocks, compare);
    free(block);
}

void rk_blocks_add(const RkBlock *block)
{
    for (RkBlock *old; (old = find(block)); rk_blocks_remove(old)) {
        log_if_leaked(old);
    }
    RkBlock *copy = malloc(sizeof *copy);
    if (copy) {
        *copy = *block;
        tsearch(copy, &blocks, compare);
    }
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
    twalk(blocks, visit_block);
}
