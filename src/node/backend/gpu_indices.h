/* gpu_indices.h: the indices of a kernel's blocks and threads, and the shape of its launch. */
#pragma once

#include "common/protocol/inspect_messages.h"

/** Reads up to three numbers from @text, whatever stands between them. Missing ones are 0. */
void rk_gpu_index_read(const char *text, uint64_t index[3]);

/** Returns the index in @text as "12" if it is (12,0,0), and otherwise with all three numbers. */
char *rk_gpu_index_format(const char *text);

/** The same, interned. */
const char *rk_gpu_index_intern(const char *text);

/** Adds the kernel whose @invocation is "name(arguments)". @grid counts blocks. */
void rk_gpu_kernel_list_add(RkGpuKernelList *list, const char *invocation, const uint64_t grid[3],
                            const uint64_t block[3], uint64_t running_blocks);
