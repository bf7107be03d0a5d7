/* gpu_code.h: tells the code of GPU vendors and frameworks from the user's, in a checker's stacks.
 *
 * A log may give files and modules without their folders, so names decide. */
#pragma once

#include "common/model/frame.h"

typedef enum {
    RK_GPU_CODE_OTHER,
    RK_GPU_CODE_FRAMEWORK, /* Such as PyTorch or Kokkos. It may call the user's code. */
    RK_GPU_CODE_TOOLKIT,   /* An intrinsic, a header of the toolkit, or what nvcc generates. */
    RK_GPU_CODE_LIBRARY,   /* The runtime, cuBLAS or the like. All that it calls is its own. */
} RkGpuCode;

/** Returns the regular expressions that rk_gpu_code_of() needs. */
GPtrArray *rk_gpu_code_patterns_new(void);

/** @frame is as in an RkLogStack. */
RkGpuCode rk_gpu_code_of(const GPtrArray *patterns, const RkFrame *frame);

/**
 * nvcc gives a kernel a twin: a host function of the same name and line, which only calls a stub.
 * Tests whether @function, which has called @callee, is such a twin. An optimised build has no
 * frame for the twin, and there the stub's caller is the launch. Either may be NULL.
 */
bool rk_gpu_is_kernels_twin(const char *function, const char *callee);

/** Tests whether the host's @function has the name and parameters of @kernel. Either may be NULL.
 */
bool rk_gpu_is_same_kernel(const char *function, const char *kernel);
