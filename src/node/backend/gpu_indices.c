#include "node/backend/gpu_indices.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <string.h>

void rk_gpu_index_read(const char *text, uint64_t index[3])
{
    char *at = (char *)(text ? text : "");
    for (size_t i = 0; i < 3; i++) {
        at += strcspn(at, G_CSET_DIGITS);
        index[i] = g_ascii_strtoull(at, &at, 10);
    }
}

// Leaves out the second and third numbers if both are @usual.
static char *format(const uint64_t value[3], uint64_t usual)
{
    return value[1] == usual && value[2] == usual
               ? g_strdup_printf("%" PRIu64, value[0])
               : g_strdup_printf("(%" PRIu64 ",%" PRIu64 ",%" PRIu64 ")", value[0], value[1],
                                 value[2]);
}

RkGpuIndex rk_gpu_index_parse(const char *text)
{
    uint64_t numbers[3];
    rk_gpu_index_read(text, numbers);
    g_autofree char *formatted = format(numbers, 0);
    RkGpuIndex index;
    g_strlcpy(index.text, text ? formatted : "", sizeof index.text);
    return index;
}

RkGpuFocus rk_gpu_indices_to_focus(const RkGpuIndices *indices)
{
    return (RkGpuFocus){*indices->block.text ? (char *)indices->block.text : NULL,
                        *indices->thread.text ? (char *)indices->thread.text : NULL};
}

void rk_gpu_kernel_list_add(RkGpuKernelList *list, const char *invocation, const uint64_t grid[3],
                            const uint64_t block[3], uint64_t running_blocks)
{
    size_t length = strcspn(invocation, "(");
    while (g_str_has_prefix(invocation + length, "(anonymous ")) {
        length += 1 + strcspn(invocation + length + 1, "(");
    }
    g_autofree char *name = g_strndup(invocation, length);
    RkGpuKernel *kernel = rk_schema_list_add(&rk_gpu_kernel_schema, &list->kernels);
    *kernel = (RkGpuKernel){rk_text_intern(name), format(grid, 1), format(block, 1),
                            (int64_t)running_blocks,
                            (int64_t)(grid[0] * MAX(grid[1], 1) * MAX(grid[2], 1))};
}
