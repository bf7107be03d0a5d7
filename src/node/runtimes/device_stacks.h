/* device_stacks.h: what a CUDA dump says, in the model's terms. */
#pragma once

#include "common/model/failure.h"
#include "common/model/stack.h"
#include "node/runtimes/cuda_dump.h"

typedef struct {
    GPtrArray *stacks; /* RkStack, with no ranks and only the device's frames. */
    RkFailure fault;   /* Its kind is NULL if there is none. */

    /* RkWaiter with no pid and negative tids: the device's likeliest culprit, after the threads
     * that wait for it if there are any. Empty after a fault. */
    GArray *waiters;
    const char *note; /* What limits the result, or NULL. */
} RkDeviceStacks;

/** The id of the first of those waiters. */
#define RK_DEVICE_TID (-1)

/** The number of a failed assertion among CUDA's exceptions. */
#define RK_CUDA_ASSERTION 12

/** What a GPU says of a fault, besides the stack of its threads. */
typedef struct {
    uint32_t exception; /* Its number in cudadebugger.h. */
    int64_t device;     /* Negative if unknown. */
    uint32_t n_threads; /* 0 if they had ended when it was seen. */
    bool has_address;   /* The instruction that raised it is known. */
} RkDeviceFault;

/** Sets @device's fault to that of the @threads, and its note if the place is in doubt. */
void rk_device_stacks_set_fault(RkDeviceStacks *device, RkDeviceFault fault,
                                const RkGpuThreads *threads);

/** Returns the innermost of a kernel's @frames that is the user's, else the innermost; or NULL. */
const RkFrame *rk_device_find_place(const GArray *frames);

/**
 * Returns RkGpuThreads' stopped_at for a warp that has the frames @stopped, after a fault in the
 * frames @fault. It is NULL if both are at one place.
 */
const char *rk_device_name_stop(const GArray *fault, const GArray *stopped);

RkDeviceStacks rk_device_stacks_read(const RkCudaDump *dump);
void rk_device_stacks_clear(RkDeviceStacks *device);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkDeviceStacks, rk_device_stacks_clear)
