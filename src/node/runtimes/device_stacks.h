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

RkDeviceStacks rk_device_stacks_read(const RkCudaDump *dump);
void rk_device_stacks_clear(RkDeviceStacks *device);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkDeviceStacks, rk_device_stacks_clear)
