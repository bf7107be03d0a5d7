/* gpu_indices.h: the indices of a kernel's blocks and threads, and the shape of its launch. */
#pragma once

#include "node/backend/gpu_ops.h"

/** Reads up to three numbers from @text, whatever stands between them. Missing ones are 0. */
void rk_gpu_index_read(const char *text, uint64_t index[3]);

/** The same for the shape of a grid or block, whose missing numbers are 1. */
void rk_gpu_shape_read(const char *text, uint64_t shape[3]);

/**
 * Returns the index in @text as "12" if it is (12,0,0), and otherwise with all three numbers. It is
 * empty if @text is NULL, and RK_GPU_UNKNOWN_INDEX if its first number is a question mark.
 */
RkGpuIndex rk_gpu_index_parse(const char *text);

/** Tests whether either of @indices is RK_GPU_UNKNOWN_INDEX. */
bool rk_gpu_indices_are_unknown(const RkGpuIndices *indices);

/** Returns @indices as an answer has them. The result points into @indices. */
RkGpuFocus rk_gpu_indices_to_focus(const RkGpuIndices *indices);

/** Adds the kernel whose @invocation is "name(arguments)". @grid counts blocks. */
void rk_gpu_kernel_list_add(RkGpuKernelList *list, const char *invocation, const uint64_t grid[3],
                            const uint64_t block[3], uint64_t running_blocks);
