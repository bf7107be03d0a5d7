/* vendor_cuda.c: cuda-gdb. A kernel's threads are not among gdb's threads. Selecting one sets a
 * "focus", which overrides the selected host thread until a command names another host thread. */
#include "node/gdb/vendor.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/gpu.h"
#include "node/backend/gpu_indices.h"
#include "node/gdb/cuda_fault.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/stack_listing.h"
#include "node/gdb/vendor_queries.h"

#include <string.h>

static const char *get(const json_t *row, const char *key)
{
    const char *text = rk_mi_text(row, key);
    return text ? text : "?";
}

// Returns where cuda-gdb's number for the kernel in focus is kept.
static int *kernel_in_focus(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(int)};
    return rk_inferior_part(inferior, &part);
}

// cuda-gdb 12.4 answers -cuda-focus-query with a record that is not valid MI.
static RkGpuIndices read_focus(RkInferior *inferior)
{
    g_autofree char *answer = rk_vendor_ask_console(inferior, "cuda kernel block thread");
    // These are cuda-gdb's own words.
    g_auto(GStrv) parts = g_regex_split_simple("kernel (\\d+), block (\\S+), thread (\\S+)",
                                               answer ? answer : "", G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 4) {
        return (RkGpuIndices){0};
    }
    *kernel_in_focus(inferior) = (int)g_ascii_strtoll(parts[1], NULL, 10);
    return (RkGpuIndices){rk_gpu_index_parse(parts[2]), rk_gpu_index_parse(parts[3])};
}

static bool switch_focus(RkInferior *inferior, int kernel, RkGpuIndices wanted)
{
    g_autoptr(GString) words = g_string_new(NULL);
    g_string_append_printf(words, kernel < 0 ? "" : " kernel %d", kernel);
    g_string_append_printf(words, *wanted.block.text ? " block %s" : "", wanted.block.text);
    g_string_append_printf(words, *wanted.thread.text ? " thread %s" : "", wanted.thread.text);
    g_autoptr(json_t) result = rk_inferior_ask(inferior, "-cuda-focus-switch%s", words->str);
    return result != NULL;
}

static bool select_thread(RkInferior *inferior, RkGpuIndices wanted)
{
    return switch_focus(inferior, rk_gpu_has_focus(inferior) ? *kernel_in_focus(inferior) : -1,
                        wanted);
}

static void select_host(RkInferior *inferior)
{
    json_decref(rk_inferior_ask(inferior, "-thread-select %d", inferior->thread));
}

// It is sent without --thread, since cuda-gdb undoes a change of focus after a command with that.
static char *run_focus_command(RkInferior *inferior, const char *line, bool *has_failed)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *quoted = rk_mi_quote(line);
    const RkMiCall *call =
        rk_gdb_send(rk_gdb_of(inferior), batch, NULL, "-interpreter-exec console %s", quoted);
    rk_mi_batch_await(batch);
    *has_failed = call->error != NULL;
    return g_strdup(call->error ? call->error : call->console->str);
}

// The result has one table, whose name depends on cuda-gdb's settings.
static json_t *list_rows(RkInferior *inferior, const char *what)
{
    g_autoptr(json_t) result = rk_inferior_ask(inferior, "-cuda-info-%s", what);
    return json_incref(json_object_get(json_object_iter_value(json_object_iter(result)), "body"));
}

static void read_fault(RkInferior *inferior, RkGpuFault *fault)
{
    g_autoptr(json_t) lanes = rk_gpu_has_focus(inferior) ? list_rows(inferior, "lanes") : NULL;
    rk_cuda_read_fault(inferior, lanes, fault);
}

static void list_devices(RkInferior *inferior, RkGpuDeviceList *devices)
{
    g_autoptr(json_t) rows = list_rows(inferior, "devices");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        RkGpuDevice *device = rk_schema_list_add(&rk_gpu_device_schema, &devices->devices);
        *device =
            (RkGpuDevice){rk_text_intern(get(row, "device")), rk_text_intern(get(row, "name")),
                          rk_text_intern(get(row, "sm_type")),
                          .multiprocessors = rk_text_intern(get(row, "num_sms"))};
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

static void list_kernels(RkInferior *inferior, RkGpuKernelList *kernels)
{
    g_autoptr(json_t) rows = list_rows(inferior, "kernels"),
                      blocks = list_rows(inferior, "blocks kernel all");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        uint64_t grid[3], block[3];
        rk_gpu_shape_read(get(row, "gridDim"), grid);
        rk_gpu_shape_read(get(row, "blockDim"), block);
        rk_gpu_kernel_list_add(kernels, get(row, "invocation"), grid, block,
                               count_blocks(blocks, rk_mi_number(row, "kernel")));
    }
}

// A row is a range of threads at one address.
static void list_thread_groups(RkInferior *inferior, GArray *groups)
{
    g_autoptr(json_t) rows = list_rows(inferior, "threads");
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_autofree char *place =
            g_strdup_printf("%s %s %s", get(row, "kernel"), get(row, "filename"),
                            get(row, rk_mi_number(row, "line") ? "line" : "virtual_pc"));
        guint index;
        RkGpuThreadGroup group = {{rk_gpu_index_parse(get(row, "from_blockIdx")),
                                   rk_gpu_index_parse(get(row, "from_threadIdx"))},
                                  rk_mi_number(row, "count")};
        if (g_ptr_array_find_with_equal_func(places, place, g_str_equal, &index)) {
            g_array_index(groups, RkGpuThreadGroup, index).count += group.count;
        } else if (places->len < RK_MAX_GPU_THREAD_GROUPS &&
                   switch_focus(inferior, (int)rk_mi_number(row, "kernel"), group.first)) {
            g_autoptr(json_t) result = rk_inferior_ask(inferior, "-stack-list-frames");
            group.stack = rk_native_stack_new(inferior, inferior->thread);
            rk_native_stack_from_mi(group.stack, result);
            g_array_append_val(groups, group);
            g_ptr_array_add(places, g_steal_pointer(&place));
        }
    }
}

// Returns the path of the program @name, in PATH or else beside the program @neighbour; or NULL.
static char *find_tool(const char *name, const char *neighbour)
{
    char *found = g_find_program_in_path(name);
    g_autofree char *folder = g_path_get_dirname(neighbour),
                    *beside = g_build_filename(folder, name, NULL);
    return found || !strchr(neighbour, '/') ? found : g_find_program_in_path(beside);
}

// cuda-gdb runs cuobjdump, which runs nvdisasm. Since a wrapper script may give it another PATH, a
// tool counts as missing only if cuda-gdb then fails. That is not tried first: it can take long.
static const char *find_missing_tool(RkInferior *inferior)
{
    g_autofree char *dumper = find_tool("cuobjdump", inferior->pool->debugger),
                    *disassembler = dumper ? find_tool("nvdisasm", dumper) : NULL;
    if (disassembler) {
        return NULL;
    }
    g_autofree char *instruction = rk_vendor_ask_console(inferior, "x/i $pc");
    // These are the own words of cuda-gdb 12. Later ones give an error.
    bool has_failed = !instruction || strstr(instruction, "Cannot disassemble");
    return !has_failed ? NULL : dumper ? "nvdisasm" : "cuobjdump";
}

// These are cuda-gdb's own words. At an unknown ABI, 12.1 gives up and leaves the rank hanging,
// while 12.4 goes on.
static const RkGpuComplaint complaints[] = {
    {"DEVICES_WATCHDOGGED|ATTACH_NOT_POSSIBLE|is already using device",
     RK_RUN_NOTICE_GPU_UNAVAILABLE},
    {"ELF Image contains unknown ABI version", RK_RUN_NOTICE_GPU_DEBUGGER_OLD},
    {"Incompatible CUDA driver version|The CUDA driver is not compatible|CUDBG_ERROR_INCOMPATIBLE_|"
     "devices cannot be used for debugging",
     RK_RUN_NOTICE_GPU_DRIVER_UNFIT},
    {NULL},
};

const RkVendor rk_vendor_cuda = {
    .program = "cuda-gdb",
    .section = ".nv_fatbin",
    .libraries = "libcudart.* libcudart-*",
    .ops =
        {
            .language = "cuda",
            .complaints = complaints,
            .fault_signal = "CUDA_EXCEPTION_",
            .focus_command = "cuda ",
            .not_in_dump = "CUDBG_ERROR",
            .without_lines = RK_GPU_ADVICE_NO_LINES_CUDA,
            .without_variables = RK_GPU_ADVICE_NO_VARIABLES_CUDA,
            .read_focus = read_focus,
            .select = select_thread,
            .run_focus_command = run_focus_command,
            .list_devices = list_devices,
            .list_kernels = list_kernels,
            .list_thread_groups = list_thread_groups,
            .select_host = select_host,
            .read_fault = read_fault,
            .find_missing_tool = find_missing_tool,
        },
};
