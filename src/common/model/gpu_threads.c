#include "common/model/gpu_threads.h"

#include "common/base/text.h"

#include <string.h>

const RkField rk_gpu_fields[] = {
    {"kernel", RK_FIELD_TEXT, offsetof(RkGpuThreads, kernel), true},
    {"region", RK_FIELD_TEXT, offsetof(RkGpuThreads, region)},
    {"grid", RK_FIELD_TEXT, offsetof(RkGpuThreads, grid)},
    {"block", RK_FIELD_TEXT, offsetof(RkGpuThreads, block)},
    {"in_blocks", RK_FIELD_TEXT, offsetof(RkGpuThreads, in_blocks)},
    {"in_threads", RK_FIELD_TEXT, offsetof(RkGpuThreads, in_threads)},
    {"stopped_at", RK_FIELD_TEXT, offsetof(RkGpuThreads, stopped_at)},
    {"at_barrier", RK_FIELD_BOOL, offsetof(RkGpuThreads, at_barrier)},
    {"host_frames", RK_FIELD_U32, offsetof(RkGpuThreads, host_frames)},
    {NULL},
};

bool rk_gpu_equal(const RkGpuThreads *a, const RkGpuThreads *b)
{
    return a->kernel == b->kernel && a->region == b->region && a->grid == b->grid &&
           a->block == b->block && a->at_barrier == b->at_barrier &&
           a->host_frames == b->host_frames;
}

const char *rk_gpu_name_kernel(const RkGpuThreads *gpu)
{
    // A library's kernel may have kilobytes of template arguments.
    int length = (int)strcspn(gpu->kernel, "<");
    return rk_text_intern_printf("%s%s %.*s%s", gpu->region ? gpu->region : "kernel",
                                 gpu->region ? " of" : "", length, gpu->kernel,
                                 gpu->kernel[length] ? "<…>" : "");
}

bool rk_gpu_is_several(const char *list)
{
    return strpbrk(list, *list == '(' ? "." : ".,-") != NULL;
}

const char *rk_gpu_describe_threads(const RkGpuThreads *gpu)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (gpu->in_blocks && gpu->in_threads && g_str_has_suffix(gpu->in_blocks, "..")) {
        return rk_text_intern_printf("from block %.*s, thread %.*s",
                                     (int)strcspn(gpu->in_blocks, "."), gpu->in_blocks,
                                     (int)strcspn(gpu->in_threads, "."), gpu->in_threads);
    }
    if (gpu->in_blocks) {
        g_string_printf(text, "block%s %s", rk_gpu_is_several(gpu->in_blocks) ? "s" : "",
                        gpu->in_blocks);
    }
    if (gpu->in_threads) {
        g_string_append_printf(text, "%sthread%s %s", text->len ? ": " : "",
                               rk_gpu_is_several(gpu->in_threads) ? "s" : "", gpu->in_threads);
    }
    if (gpu->at_barrier) {
        g_string_append(text, text->len ? ", at a barrier" : "at a barrier");
    }
    return text->len ? rk_text_intern(text->str) : NULL;
}
