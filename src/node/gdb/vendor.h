/* vendor.h: the GPU vendors' gdbs, and which of them a process needs. */
#pragma once

#include "node/backend/gpu_ops.h"
#include "node/gdb/inferior_commands.h"

#include <signal.h>

typedef struct RkVendor {
    const char *program;   /* Its gdb. */
    const char *section;   /* The ELF section that holds kernels in a program or library. */
    const char *libraries; /* Its runtime, as rk_text_matches() patterns. */
    bool locks_scheduler;  /* See RkBackendTraits. */
    RkGpuOps ops;
} RkVendor;

extern const RkVendor rk_vendor_cuda, rk_vendor_rocm;

#define RK_N_VENDORS 2
extern const RkVendor *const rk_vendors[RK_N_VENDORS];

/**
 * The signal that interrupts a rank under a vendor's gdb. gdb's own would be SIGINT, which ends the
 * job if it is still pending when gdb detaches.
 */
#define RK_INTERRUPTION SIGWINCH
#define RK_INTERRUPTION_NAME "SIGWINCH"

/** Returns the vendor whose runtime the library @path is, or NULL. */
const RkVendor *rk_vendor_of_runtime(const char *path);

/** Returns the vendor whose kernels the live process @pid has loaded, or NULL. */
const RkVendor *rk_vendor_of_process(RkPool *pool, pid_t pid);
