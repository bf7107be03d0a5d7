/* statuses.h: what the calls return, and which errors a correct program meets. */
#pragma once

#include "rank/gpu_api/functions.h"

/** HIP, CUDA's runtime and its driver number these alike, where they have them. */
typedef enum {
    RK_STATUS_INVALID_VALUE = 1,
    RK_STATUS_UNLOADING = 4,
    RK_STATUS_INVALID_PITCH = 12,
    RK_STATUS_INVALID_DEVICE_POINTER = 17,
    RK_STATUS_INVALID_DIRECTION = 21,
    RK_STATUS_STUB_LIBRARY = 34,
    RK_STATUS_INSUFFICIENT_DRIVER = 35,
    RK_STATUS_NO_DEVICE = 100,
    RK_STATUS_ALREADY_MAPPED = 208,
    RK_STATUS_INVALID_HANDLE = 400,
    RK_STATUS_NOT_FOUND = 500,
    RK_STATUS_NOT_READY = 600,
    RK_STATUS_PEER_ACCESS_ALREADY_ENABLED = 704,
    RK_STATUS_PEER_ACCESS_NOT_ENABLED = 705,
    RK_STATUS_SET_ON_ACTIVE_PROCESS = 708,
    RK_STATUS_ALREADY_REGISTERED = 712,
    RK_STATUS_NOT_REGISTERED = 713,
    RK_STATUS_NOT_PERMITTED = 800,
    RK_STATUS_NOT_SUPPORTED = 801,
} RkGpuStatus;

/** Tests whether the error @status is how @function answers a question, or says "done already". */
bool rk_status_is_expected(const RkGpuFunction *function, int status);

/** Tests whether @status is what a wrong pointer, handle, size or direction gives. */
bool rk_status_blames_arguments(int status);
