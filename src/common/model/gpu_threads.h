/* gpu_threads.h: which threads of which kernel have a stack. Strings are interned. */
#pragma once

#include "common/model/json_fields.h"

typedef struct {
    const char *kernel;       /* NULL in a stack of the host. */
    const char *region;       /* If a compiler made the kernel: "the region at line 23" of it. */
    const char *grid, *block; /* The launch's shape: "4", or "(4,2,1)". */

    /* The blocks that have such threads, and the threads' indices in them: "2", "0-3,8", "(1,0,0)",
     * or the bounds "(0,0,0)..(7,3,0)", or only the first, "5..". NULL where they differ between
     * ranks. */
    const char *in_blocks, *in_threads;
    /* If the frames are those of a fault, and the warps have run on: to where. It is "FILE:LINE",
     * or else a function. NULL where that differs. */
    const char *stopped_at;
    bool at_barrier;
    /* How many frames are those of the host thread that waits for the kernel. */
    uint32_t host_frames;
} RkGpuThreads;

extern const RkField rk_gpu_fields[];

/** Compares all but the blocks, the threads and where they have stopped. */
bool rk_gpu_equal(const RkGpuThreads *a, const RkGpuThreads *b);

/** Returns "kernel relay" or "the region at line 23 of solve". */
const char *rk_gpu_name_kernel(const RkGpuThreads *gpu);

/** Returns "block 2: threads 1-127, at a barrier", or as much of it as is known; or NULL. */
const char *rk_gpu_describe_threads(const RkGpuThreads *gpu);

/** Tests whether a list of blocks or threads has more than one. */
bool rk_gpu_is_several(const char *list);
