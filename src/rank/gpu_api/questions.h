/* questions.h: what gpu-api asks the runtime that a call goes to. It asks about a pointer only to
 * confirm a suspected mistake or leak, and to learn the size of imported memory. */
#pragma once

#include "rank/gpu_api/functions.h"

typedef enum {
    RK_POINTER_UNANSWERED, /* The runtime has no such call, no device, or has failed before. */
    RK_POINTER_UNKNOWN,    /* It is not in any of the runtime's allocations. */
    RK_POINTER_PAGEABLE,   /* The same, but the GPU can use all of the host's memory. */
    RK_POINTER_ON_DEVICE,
    RK_POINTER_SHARED, /* Pinned, registered or managed. */
} RkPointerAnswer;

RkPointerAnswer rk_ask_about_pointer(const RkGpuCall *call, uintptr_t address);

static inline bool rk_pointer_is_allocated(RkPointerAnswer answer)
{
    return answer == RK_POINTER_ON_DEVICE || answer == RK_POINTER_SHARED;
}

static inline bool rk_pointer_is_unallocated(RkPointerAnswer answer)
{
    return answer == RK_POINTER_UNKNOWN || answer == RK_POINTER_PAGEABLE;
}

/** Finds the allocation that holds @address. */
bool rk_ask_for_range(const RkGpuCall *call, uintptr_t address, uintptr_t *start, size_t *size);

/** Returns a name such as "cudaErrorInvalidValue", or NULL. */
const char *rk_ask_for_error_name(const RkGpuCall *call, int status);
