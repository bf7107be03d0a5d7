/* rules.h: what counts as a mistake in a call of the runtime. The caller holds the lock. */
#pragma once

#include "rank/gpu_api/blocks.h"

typedef enum {
    RK_GPU_STATUS,
    RK_GPU_ALLOCATE,
    RK_GPU_SHARE,
    RK_GPU_REGISTER,
    RK_GPU_UNREGISTER,
    RK_GPU_FREE,
    RK_GPU_COPY,
    RK_GPU_FILL,
    RK_GPU_N_RULES,
} RkGpuRule;

/** One call in progress. */
typedef struct {
    const char *name, *roles; /* See calls.h. */
    RkGpuRule rule;
    const uintptr_t *words;
    const void *caller;
    const RkSite *site; /* Found on first use. */
    bool is_explained;  /* A mistake has been logged, so a bad status is not logged too. */
} RkGpuCall;

/** Judges the arguments, before the runtime can crash on them. */
void rk_rules_enter(RkGpuCall *call);

/** Notes what a successful call has done. */
void rk_rules_succeed(RkGpuCall *call);

/** Notes that the call has given the status with this @number and @name. */
void rk_rules_fail(RkGpuCall *call, int number, const char *name);
