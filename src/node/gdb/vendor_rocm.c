/* vendor_rocm.c: ROCgdb. A wave is one of gdb's threads, and has a selected lane. */
#include "node/gdb/vendor.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/gpu.h"
#include "node/backend/gpu_indices.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/stack_listing.h"
#include "node/gdb/vendor_queries.h"

#include <string.h>

// A wave is "AMDGPU Wave A:Q:D:W (BLOCK)/N", and a lane "AMDGPU Lane A:Q:D:W/L (BLOCK)[THREAD]".
// The numbers are those of the agent, queue, dispatch and wave. Any but the last may be a question
// mark.
static RkGpuIndices read_name(const json_t *described)
{
    const char *name = rk_mi_text(described, "target-id");
    const char *block = rk_text_matches(name, "AMDGPU*") ? strchr(name, '(') : NULL,
               *thread = block ? strchr(block, '[') : NULL;
    return (RkGpuIndices){rk_gpu_index_parse(block), rk_gpu_index_parse(thread)};
}

// Returns "A:Q:D" for a wave, or for a dispatch, which is "AMDGPU Dispatch A:Q:D (PKID N)"; else
// "".
static char *read_dispatch(const json_t *described)
{
    const char *name = rk_mi_text(described, "target-id");
    g_auto(GStrv) parts = g_regex_split_simple("^AMDGPU \\w+ +([\\d?]+:[\\d?]+:[\\d?]+)",
                                               name ? name : "", G_REGEX_RAW, 0);
    return g_strdup(g_strv_length(parts) > 1 ? parts[1] : "");
}

static bool is_in_dispatch(const json_t *wave, const char *dispatch)
{
    g_autofree char *own = read_dispatch(wave);
    return g_str_equal(own, dispatch);
}

static bool is_unknown(const json_t *wave)
{
    RkGpuIndices indices = read_name(wave);
    g_autofree char *dispatch = read_dispatch(wave);
    return rk_gpu_indices_are_unknown(&indices) || strchr(dispatch, '?');
}

static json_t *list(RkInferior *inferior, const char *key, const char *command, int thread)
{
    g_autoptr(json_t) result = thread ? rk_inferior_ask(inferior, "%s --thread %d", command, thread)
                                      : rk_inferior_ask(inferior, "%s", command);
    return json_incref(json_object_get(result, key));
}

static bool is_active(const json_t *lane)
{
    return rk_text_matches(rk_mi_text(lane, "state"), "A");
}

static RkGpuIndices read_focus(RkInferior *inferior)
{
    g_autoptr(json_t) lanes = list(inferior, "lanes", "-lane-info", inferior->thread),
                      selected =
                          rk_inferior_ask(inferior, "-data-evaluate-expression --thread %d $_lane",
                                          inferior->thread);
    for (size_t i = 0; i < json_array_size(lanes); i++) {
        if (rk_mi_number(json_array_get(lanes, i), "id") == rk_mi_number(selected, "value")) {
            return read_name(json_array_get(lanes, i));
        }
    }
    return (RkGpuIndices){0};
}

static bool select_lane(RkInferior *inferior, int wave, const char *thread)
{
    g_autoptr(json_t) lanes = list(inferior, "lanes", "-lane-info", wave);
    for (size_t i = 0; i < json_array_size(lanes); i++) {
        const json_t *lane = json_array_get(lanes, i);
        if (*thread ? g_str_equal(read_name(lane).thread.text, thread) : is_active(lane)) {
            g_autoptr(json_t) result = rk_inferior_ask(inferior, "-thread-select -l %d %d",
                                                       (int)rk_mi_number(lane, "id"), wave);
            inferior->thread = result ? wave : inferior->thread;
            return result != NULL;
        }
    }
    return false;
}

// Takes only the waves of @dispatch, unless that is NULL.
static bool select_in(RkInferior *inferior, const json_t *threads, const char *dispatch,
                      RkGpuIndices wanted)
{
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *wave = json_array_get(threads, i);
        RkGpuIndex own = read_name(wave).block;
        if (*own.text && !is_unknown(wave) &&
            (!*wanted.block.text || g_str_equal(own.text, wanted.block.text)) &&
            (!dispatch || is_in_dispatch(wave, dispatch)) &&
            select_lane(inferior, (int)rk_mi_number(wave, "id"), wanted.thread.text)) {
            return true;
        }
    }
    return false;
}

// Each kernel has a block 0, so the selected wave's kernel comes first.
static bool select_thread(RkInferior *inferior, RkGpuIndices wanted)
{
    g_autoptr(json_t) threads = list(inferior, "threads", "-thread-info", 0);
    g_autofree char *dispatch = NULL;
    for (size_t i = 0; !dispatch && i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        dispatch =
            (int)rk_mi_number(thread, "id") == inferior->thread ? read_dispatch(thread) : NULL;
    }
    bool keeps_block = !*wanted.block.text && rk_gpu_has_focus(inferior);
    wanted.block = keeps_block ? rk_gpu_focus(inferior)->block : wanted.block;
    return select_in(inferior, threads, dispatch, wanted) ||
           (!keeps_block && select_in(inferior, threads, NULL, wanted));
}

static bool has_unknown_waves(RkInferior *inferior)
{
    g_autoptr(json_t) threads = list(inferior, "threads", "-thread-info", 0);
    for (size_t i = 0; i < json_array_size(threads); i++) {
        if (is_unknown(json_array_get(threads, i))) {
            return true;
        }
    }
    return false;
}

static char *run_focus_command(RkInferior *inferior, const char *line, bool *has_failed)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_inferior_console(inferior, batch, "%s", line);
    rk_mi_batch_await(batch);
    *has_failed = call->error != NULL;
    return g_strdup(call->error ? call->error : call->console->str);
}

static void mark_waves(RkInferior *inferior)
{
    g_autoptr(json_t) threads = list(inferior, "threads", "-thread-info", 0);
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *listed = json_array_get(threads, i);
        RkInferiorThread *thread =
            rk_inferior_find_thread(inferior, (int)rk_mi_number(listed, "id"));
        if (thread) {
            thread->is_wave = rk_text_matches(rk_mi_text(listed, "target-id"), "AMDGPU*");
        }
    }
}

// The setting may be on to no effect, since some GPUs lack that mode.
static bool reports_faults_late(RkInferior *inferior)
{
    g_autofree char *mode = rk_vendor_ask_console(inferior, "show amdgpu precise-memory");
    // These are ROCgdb's own words.
    return !mode || !strstr(mode, "currently enabled");
}

static const char *get(const json_t *row, const char *key)
{
    const char *text = rk_mi_text(row, key);
    return rk_text_intern(text ? text : "?");
}

static void list_devices(RkInferior *inferior, RkGpuDeviceList *devices)
{
    g_autoptr(json_t) agents = list(inferior, "agents", "-agent-info", 0);
    for (size_t i = 0; i < json_array_size(agents); i++) {
        const json_t *row = json_array_get(agents, i);
        RkGpuDevice *device = rk_schema_list_add(&rk_gpu_device_schema, &devices->devices);
        *device = (RkGpuDevice){rk_text_intern_printf("%zu", i), get(row, "name"),
                                get(row, "architecture"), .cores = get(row, "cores")};
    }
}

static uint64_t count_blocks(const json_t *threads, const json_t *row)
{
    g_autofree char *dispatch = read_dispatch(row);
    g_autoptr(GHashTable) blocks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; *dispatch && i < json_array_size(threads); i++) {
        const json_t *wave = json_array_get(threads, i);
        if (is_in_dispatch(wave, dispatch) && !is_unknown(wave)) {
            RkGpuIndex block = read_name(wave).block;
            g_hash_table_add(blocks, g_strdup(block.text));
        }
    }
    return g_hash_table_size(blocks);
}

static void list_kernels(RkInferior *inferior, RkGpuKernelList *kernels)
{
    g_autoptr(json_t) dispatches = list(inferior, "dispatches", "-dispatch-info", 0),
                      threads = list(inferior, "threads", "-thread-info", 0);
    for (size_t i = 0; i < json_array_size(dispatches); i++) {
        const json_t *row = json_array_get(dispatches, i);
        uint64_t grid[3], block[3];
        rk_gpu_shape_read(rk_mi_text(row, "grid"), grid);
        rk_gpu_shape_read(rk_mi_text(row, "workgroup"), block);
        // A dispatch's grid counts threads, whereas a launch's grid counts blocks.
        for (size_t axis = 0; axis < 3; axis++) {
            grid[axis] = block[axis] ? (grid[axis] + block[axis] - 1) / block[axis] : 0;
        }
        // Only ROCgdb's table for people has the kernel's name. MI has its address.
        const char *name =
            rk_vendor_find_symbol(inferior, rk_mi_number(row, "kernel-function")).function;
        rk_gpu_kernel_list_add(kernels, name ? name : get(row, "kernel-function"), grid, block,
                               count_blocks(threads, row));
    }
}

// Lanes that have branched off are counted at their wave's place.
static RkGpuThreadGroup count_lanes(RkInferior *inferior, int wave)
{
    g_autoptr(json_t) lanes = list(inferior, "lanes", "-lane-info", wave);
    RkGpuThreadGroup group = {0};
    for (size_t i = 0; i < json_array_size(lanes); i++) {
        const json_t *lane = json_array_get(lanes, i);
        group.first = !*group.first.thread.text && is_active(lane) ? read_name(lane) : group.first;
        group.count += !rk_text_matches(rk_mi_text(lane, "state"), "U");
    }
    return group;
}

static void list_thread_groups(RkInferior *inferior, GArray *groups)
{
    g_autoptr(json_t) threads = list(inferior, "threads", "-thread-info", 0);
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *wave = json_array_get(threads, i), *frame = json_object_get(wave, "frame");
        int id = (int)rk_mi_number(wave, "id");
        g_autofree char *dispatch = read_dispatch(wave);
        g_autofree char *place =
            g_strdup_printf("%s %s %s %s", dispatch, get(frame, "func"), get(frame, "fullname"),
                            get(frame, rk_mi_text(frame, "line") ? "line" : "addr"));
        RkGpuThreadGroup group =
            read_name(wave).block.text[0] ? count_lanes(inferior, id) : (RkGpuThreadGroup){0};
        guint index;
        if (group.count && g_ptr_array_find_with_equal_func(places, place, g_str_equal, &index)) {
            g_array_index(groups, RkGpuThreadGroup, index).count += group.count;
        } else if (group.count && places->len < RK_MAX_GPU_THREAD_GROUPS) {
            g_autoptr(json_t) result =
                rk_inferior_ask(inferior, "-stack-list-frames --thread %d", id);
            group.stack = rk_native_stack_new(inferior, id);
            rk_native_stack_from_mi(group.stack, result);
            g_array_append_val(groups, group);
            g_ptr_array_add(places, g_steal_pointer(&place));
        }
    }
}

// These are the own words of ROCgdb and of its library amd-dbgapi.
static const RkGpuComplaint complaints[] = {
    {"AMD GPU .*version .*not supported", RK_RUN_NOTICE_GPU_DRIVER_UNFIT},
    {"At least one agent is busy|unable to enable GPU debugging", RK_RUN_NOTICE_GPU_UNAVAILABLE},
    {NULL},
};

const RkVendor rk_vendor_rocm = {
    .program = "rocgdb",
    .section = ".hip_fatbin",
    .libraries = "libamdhip64*",
    .locks_scheduler = true,
    .ops =
        {
            .language = "hip",
            .complaints = complaints,
            .focus_command = "lane ",
            .without_lines = RK_GPU_ADVICE_NO_LINES_ROCM,
            .without_variables = RK_GPU_ADVICE_NO_VARIABLES_ROCM,
            .read_focus = read_focus,
            .select = select_thread,
            .run_focus_command = run_focus_command,
            .list_devices = list_devices,
            .list_kernels = list_kernels,
            .list_thread_groups = list_thread_groups,
            .mark_waves = mark_waves,
            .reports_faults_late = reports_faults_late,
            .has_unknown_waves = has_unknown_waves,
        },
};
