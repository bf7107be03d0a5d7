/* blocks.h: the memory that the runtime has handed out. The caller holds the lock. */
#pragma once

#include "rank/gpu_api/journal.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RK_ON_DEVICE,
    RK_SHARED,     /* Managed or pinned: valid on either side of a copy. */
    RK_REGISTERED, /* The same, but the program's own, and perhaps a part of something larger. */
} RkGpuMemoryKind;

typedef struct {
    uintptr_t start, size;
    RkGpuMemoryKind memory;
    const char *call;
    const RkSite *allocated;
    const RkSite *freed; /* A freed block is remembered until its addresses are handed out again. */
} RkBlock;

/** Returns the block that holds @address, or NULL. */
RkBlock *rk_blocks_find(uintptr_t address);

/**
 * Adds a copy of @block. A live block that overlaps it was lost in a device reset, and is logged
 * as a leak.
 */
void rk_blocks_add(const RkBlock *block);
void rk_blocks_remove(RkBlock *block);

/** Logs the live blocks as leaks. */
void rk_blocks_log_leaks(void);
