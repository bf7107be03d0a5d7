/* vendor.h: what differs between the GPU vendors' gdbs. Texts are interned.
 *
 * Each holds one rank, and runs in all-stop mode. It is "on the GPU" while the selected thread is a
 * kernel's. */
#pragma once

#include "common/protocol/inspect_messages.h"
#include "node/gdb/gdb_pool.h"

/** Threads of one kernel that are at one place. */
typedef struct {
    RkGpuFocus first;
    uint32_t count;
    json_t *frames; /* gdb's, of the first. */
} RkGpuThreadGroup;

typedef struct RkVendor {
    const char *program, *language;
    const char *section;   /* That holds kernels in a program or library. */
    const char *libraries; /* Its runtime, as rk_text_matches() patterns. */
    const char *refusal;   /* A regular expression on what it prints if it cannot have the GPU. */

    /** Returns the selected thread's indices; NULL ones on the host. */
    RkGpuFocus (*read_focus)(RkInferior *inferior);
    /** Selects those of @wanted that are not NULL. Returns why it cannot, or NULL. */
    const char *(*select)(RkInferior *inferior, RkGpuFocus wanted);
    void (*list_devices)(RkInferior *inferior, GString *text);
    void (*list_kernels)(RkInferior *inferior, GString *text);
    /** Appends RkGpuThreadGroups. It may change the selection. */
    void (*list_crowds)(RkInferior *inferior, GArray *crowds);
} RkVendor;

extern const RkVendor rk_vendor_cuda, rk_vendor_rocm;

/**
 * The signal by which such a rank is stopped. gdb's own would be SIGINT, which ends the job if it
 * is still on its way when gdb detaches.
 */
#define RK_INTERRUPTION SIGWINCH
#define RK_INTERRUPTION_NAME "SIGWINCH"

/** A kernel that is spread over more places is told of only in part. */
#define RK_MAX_GPU_THREAD_GROUPS 32

/** Returns the vendor whose gdb @debugger is, or NULL. */
const RkVendor *rk_vendor_of_debugger(const char *debugger);

/** Returns the vendor whose runtime the library @path is, or NULL. */
const RkVendor *rk_vendor_of_runtime(const char *path);

/** Returns the vendor whose kernels the live process @pid has loaded, or NULL. */
const RkVendor *rk_vendor_of_process(RkGdbPool *pool, pid_t pid);

/** Reads up to three numbers from @text, whatever stands between them. Missing ones are 0. */
void rk_vendor_read_index(const char *text, uint64_t index[3]);

/** Returns "12" for (12,0,0), and otherwise all three. */
const char *rk_vendor_format_index(const char *text);

/** Appends a line on the kernel that gdb calls @call. The shapes are a launch's. */
void rk_vendor_describe_kernel(GString *text, const char *call, const uint64_t grid[3],
                               const uint64_t block[3], uint64_t n_running_blocks);
