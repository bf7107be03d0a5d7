/* kernel_names.h: what a kernel is called in the source. Results are interned. */
#pragma once

typedef struct {
    const char *function; /* For one that a compiler made from a region, the function around it. */
    const char *region;   /* Then "the region at line 23" or "region 0"; else NULL. */
} RkKernelName;

RkKernelName rk_kernel_name(const char *symbol);
