#include "node/backend/gpu_indices.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <string.h>

static void read_numbers(const char *text, uint64_t numbers[3], uint64_t missing)
{
    char *at = (char *)(text ? text : "");
    for (size_t i = 0; i < 3; i++) {
        at += strcspn(at, G_CSET_DIGITS);
        numbers[i] = *at ? g_ascii_strtoull(at, &at, 10) : missing;
    }
}

void rk_gpu_index_read(const char *text, uint64_t index[3])
{
    read_numbers(text, index, 0);
}

void rk_gpu_shape_read(const char *text, uint64_t shape[3])
{
    read_numbers(text, shape, 1);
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
    bool is_unknown = text && text[strcspn(text, "?" G_CSET_DIGITS)] == '?';
    g_strlcpy(index.text,
              !text        ? ""
              : is_unknown ? RK_GPU_UNKNOWN_INDEX
                           : formatted,
              sizeof index.text);
    return index;
}

bool rk_gpu_indices_are_unknown(const RkGpuIndices *indices)
{
    return g_str_equal(indices->block.text, RK_GPU_UNKNOWN_INDEX) ||
           g_str_equal(indices->thread.text, RK_GPU_UNKNOWN_INDEX);
}

RkGpuFocus rk_gpu_indices_to_focus(const RkGpuIndices *indices)
{
    return (RkGpuFocus){*indices->block.text ? (char *)indices->block.text : NULL,
                        *indices->thread.text ? (char *)indices->thread.text : NULL};
}

// A name has parentheses of its own in "(anonymous namespace)", and in template arguments.
static size_t measure_name(const char *invocation)
{
    const char *at = invocation;
    for (int depth = 0; *at && (*at != '(' || depth > 0 || g_str_has_prefix(at, "(anonymous "));
         at++) {
        depth += (*at == '<') - (*at == '>');
    }
    return at - invocation;
}

void rk_gpu_kernel_list_add(RkGpuKernelList *list, const char *invocation, const uint64_t grid[3],
                            const uint64_t block[3], uint64_t running_blocks)
{
    g_autofree char *name = g_strndup(invocation, measure_name(invocation));
    RkGpuKernel *kernel = rk_schema_list_add(&rk_gpu_kernel_schema, &list->kernels);
    *kernel = (RkGpuKernel){rk_text_intern(name), format(grid, 1), format(block, 1),
                            (int64_t)running_blocks, (int64_t)(grid[0] * grid[1] * grid[2])};
}
