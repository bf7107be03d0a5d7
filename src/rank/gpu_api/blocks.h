/* blocks.h: the memory that the runtime has been seen to hand out. Callers get copies of the
 * records. A record may be out of date, since the runtime has calls that gpu-api does not see. */
#pragma once

#include "rank/gpu_api/journal.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RK_ON_DEVICE,
    RK_IN_POOL,  /* On the device, and allocated and freed in the order of a stream. */
    RK_MAPPED,   /* On the device, in a reserved range. A copy may run on into the next mapping. */
    RK_IMPORTED, /* On the device, and another process's to free. */
    RK_UNSIZED,  /* The same, where only the first byte is known. */
    RK_SHARED,   /* Managed or pinned: valid on either side of a copy. */
    RK_REGISTERED, /* The same, but the program's own, and perhaps a part of something larger. */
    RK_ARRAY,      /* Its start is a handle, and no address. */
} RkGpuMemoryKind;

typedef struct {
    uintptr_t start, size;
    RkGpuMemoryKind memory;
    const RkGpuFunction *function; /* The one that has allocated it, and the runtime's code. */
    void *target;
    const RkSite *allocated;
    const RkSite *freed; /* A freed block is remembered until its addresses are handed out again. */
    uint64_t serial;     /* Counts the blocks that have been added. */
} RkBlock;

/** Finds the block that holds @address. */
bool rk_blocks_find(uintptr_t address, RkBlock *block);
bool rk_blocks_find_array(uintptr_t handle, RkBlock *block);

/**
 * Adds a copy of @block, and removes the blocks that overlap it. One of those that a reset has
 * taken from the program is logged as a leak.
 */
void rk_blocks_add(const RkBlock *block);

/** Calls @visit for each block but the arrays, without the lock. */
void rk_blocks_visit(void (*visit)(const RkBlock *block));

/** Tests whether the program has yet to free @block. */
bool rk_block_is_unfreed(const RkBlock *block);

/* These two do nothing if another block has replaced @block meanwhile. */
void rk_blocks_remove(const RkBlock *block);
void rk_blocks_set_freed(const RkBlock *block, const RkSite *freed);

/** Notes that a device was reset or a context destroyed. It is not known whose blocks that took. */
void rk_blocks_note_reset(void);
bool rk_block_predates_reset(const RkBlock *block);

/** Logs the live blocks as leaks, and forgets all. */
void rk_blocks_log_leaks(void);

/** Forgets all in a forked child, which has none of the device's memory. The caller holds the lock.
 */
void rk_blocks_reset(void);
