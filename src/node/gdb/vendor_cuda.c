/* vendor_cuda.c: cuda-gdb. A kernel's threads are none of gdb's; a "focus" lies over the host's
 * thread, and stays until a command names another of those. */
#include "node/gdb/vendor.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

static const char *get(const json_t *row, const char *key)
{
    const char *text = rk_mi_text(row, key);
    return text ? text : "?";
}

static RkGpuFocus read_focus(RkInferior *inferior)
{
    g_autoptr(json_t) result = rk_inferior_ask(inferior, "-cuda-focus-query kernel block thread");
    const json_t *focus = json_object_get(result, "CudaFocus");
    if (*get(focus, "blockIdx") != '(') {
        return (RkGpuFocus){0};
    }
    inferior->gpu.kernel = (int)rk_mi_number(focus, "kernel");
    return (RkGpuFocus){rk_vendor_format_index(get(focus, "blockIdx")),
                        rk_vendor_format_index(get(focus, "threadIdx"))};
}

static bool switch_focus(RkInferior *inferior, int kernel, RkGpuFocus wanted)
{
    g_autoptr(GString) words = g_string_new(NULL);
    g_string_append_printf(words, kernel < 0 ? "" : " kernel %d", kernel);
    g_string_append_printf(words, wanted.block ? " block %s" : "", wanted.block);
    g_string_append_printf(words, wanted.thread ? " thread %s" : "", wanted.thread);
    g_autoptr(json_t) result = rk_inferior_ask(inferior, "-cuda-focus-switch%s", words->str);
    return result != NULL;
}

static const char *select_thread(RkInferior *inferior, RkGpuFocus wanted)
{
    return switch_focus(inferior, inferior->gpu.block ? inferior->gpu.kernel : -1, wanted)
               ? NULL
               : "No such thread is on the GPU now";
}

// The result has one table, whose name depends on cuda-gdb's settings.
static json_t *list_rows(RkInferior *inferior, const char *what)
{
    g_autoptr(json_t) result = rk_inferior_ask(inferior, "-cuda-info-%s", what);
    return json_incref(json_object_get(json_object_iter_value(json_object_iter(result)), "body"));
}

static void list_devices(RkInferior *inferior, GString *text)
{
    g_autoptr(json_t) rows = list_rows(inferior, "devices");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_string_append_printf(text, "GPU %s  %s (%s), %s multiprocessors\n", get(row, "device"),
                               get(row, "name"), get(row, "sm_type"), get(row, "num_sms"));
    }
}

// A row is a range of blocks, or one block if the user has turned coalescing off.
static uint64_t count_blocks(const json_t *rows, uint64_t kernel)
{
    uint64_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        count += rk_mi_number(row, "kernel") == kernel ? MAX(rk_mi_number(row, "count"), 1) : 0;
    }
    return count;
}

static void list_kernels(RkInferior *inferior, GString *text)
{
    g_autoptr(json_t) rows = list_rows(inferior, "kernels"),
                      blocks = list_rows(inferior, "blocks kernel all");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        uint64_t grid[3], block[3];
        rk_vendor_read_index(get(row, "gridDim"), grid);
        rk_vendor_read_index(get(row, "blockDim"), block);
        rk_vendor_describe_kernel(text, get(row, "invocation"), grid, block,
                                  count_blocks(blocks, rk_mi_number(row, "kernel")));
    }
}

// A row is a range of threads at one address.
static void list_crowds(RkInferior *inferior, GArray *crowds)
{
    g_autoptr(json_t) rows = list_rows(inferior, "threads");
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *place =
            rk_text_intern_printf("%s %s %s", get(row, "kernel"), get(row, "filename"),
                                  get(row, rk_mi_number(row, "line") ? "line" : "virtual_pc"));
        guint index;
        RkGpuThreadGroup crowd = {{rk_vendor_format_index(get(row, "from_blockIdx")),
                                   rk_vendor_format_index(get(row, "from_threadIdx"))},
                                  rk_mi_number(row, "count")};
        if (g_ptr_array_find(places, place, &index)) {
            g_array_index(crowds, RkGpuThreadGroup, index).count += crowd.count;
        } else if (places->len < RK_MAX_GPU_THREAD_GROUPS &&
                   switch_focus(inferior, (int)rk_mi_number(row, "kernel"), crowd.first)) {
            g_autoptr(json_t) result = rk_inferior_ask(inferior, "-stack-list-frames");
            crowd.frames = json_incref(json_object_get(result, "stack"));
            g_array_append_val(crowds, crowd);
            g_ptr_array_add(places, (gpointer)place);
        }
    }
}

const RkVendor rk_vendor_cuda = {
    .program = "cuda-gdb",
    .language = "cuda",
    .section = ".nv_fatbin",
    .libraries = "libcudart.* libcudart-*",
    .refusal = "DEVICES_WATCHDOGGED|ATTACH_NOT_POSSIBLE|is already using device",
    .read_focus = read_focus,
    .select = select_thread,
    .list_devices = list_devices,
    .list_kernels = list_kernels,
    .list_crowds = list_crowds,
};
