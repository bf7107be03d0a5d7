/* functions.h: the rows of calls.h, and a call of one of them. */
#pragma once

#include "rank/gpu_api/calls.h"
#include "rank/gpu_api/sites.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    /* Six in registers, and an IPC handle of 64 bytes, which x86-64 passes on the stack. */
    RK_GPU_MAX_WORDS = 14,
    RK_GPU_REGISTER_WORDS = 6, /* On x86-64. */
};

typedef enum {
    RK_GPU_STATUS,  /* Only its status is looked at. */
    RK_GPU_PROBE,   /* Asks about any pointer, so that an error is an answer. */
    RK_GPU_LOOK_UP, /* Gives the address of another function. An error is an answer here too. */
    RK_GPU_ALLOCATE,
    RK_GPU_ALLOCATE_3D,
    RK_GPU_ALLOCATE_IN_POOL,
    RK_GPU_SHARE,  /* Allocates managed or pinned memory. */
    RK_GPU_IMPORT, /* Opens memory that another process or API owns. */
    RK_GPU_FREE,
    RK_GPU_FREE_LATER, /* A graph will free the block. */
    RK_GPU_REGISTER,
    RK_GPU_UNREGISTER,
    RK_GPU_MAP,
    RK_GPU_UNMAP,
    RK_GPU_CREATE_ARRAY,
    RK_GPU_DESTROY_ARRAY,
    RK_GPU_RESET,
    RK_GPU_COPY,
    RK_GPU_COPY_3D,
    RK_GPU_DRIVER_COPY_2D,
    RK_GPU_DRIVER_COPY_3D,
    RK_GPU_FILL,
    RK_GPU_FILL_3D,
    RK_GPU_N_RULES,
} RkGpuRule;

typedef enum {
    RK_API_HIP,
    RK_API_CUDA_RUNTIME,
    RK_API_CUDA_DRIVER,
} RkGpuApi;

typedef struct {
    const char *name, *roles;
    RkGpuRule rule;
} RkGpuFunction;

enum {
#define ONE(symbol, ...) RK_GPU_INDEX_OF_##symbol,
    RK_GPU_CALLS
#undef ONE
        RK_GPU_N_FUNCTIONS
};

extern const RkGpuFunction rk_gpu_functions[RK_GPU_N_FUNCTIONS];

/** One call in progress. */
typedef struct {
    const RkGpuFunction *function;
    void *target; /* The runtime's code for it. */
    const uintptr_t *words;
    const void *caller;
    const RkSite *site; /* Found on first use. */
    bool has_mistake;   /* One has been logged, which may explain a bad status. */
} RkGpuCall;

/** Returns the row with this @name, or NULL. */
const RkGpuFunction *rk_gpu_function_find(const char *name);

RkGpuApi rk_gpu_function_api(const RkGpuFunction *function);

/** Returns the argument that has @role, or @otherwise. */
uintptr_t rk_gpu_call_argument(const RkGpuCall *call, char role, uintptr_t otherwise);
