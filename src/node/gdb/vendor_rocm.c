/* vendor_rocm.c: ROCgdb. A wave is one of gdb's threads, and has a selected lane. AMD's documents
 * disagree on several keys, so both spellings are read. */
#include "node/gdb/vendor.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

// A wave is "AMDGPU Wave A:Q:D:W (BLOCK)/N", and a lane "AMDGPU Lane A:Q:D:W/L (BLOCK)[THREAD]".
static RkGpuFocus read_name(const json_t *described)
{
    const char *name = rk_mi_text(described, "target-id");
    const char *block = rk_text_matches(name, "AMDGPU*") ? strchr(name, '(') : NULL,
               *thread = block ? strchr(block, '[') : NULL;
    return (RkGpuFocus){block ? rk_vendor_format_index(block) : NULL,
                        thread ? rk_vendor_format_index(thread) : NULL};
}

static json_t *list(RkInferior *inferior, const char *key, const char *command, int thread)
{
    g_autoptr(json_t) result = thread ? rk_inferior_ask(inferior, "%s --thread %d", command, thread)
                                      : rk_inferior_ask(inferior, "%s", command);
    return json_incref(json_object_get(result, key));
}

static bool is_active(const json_t *lane)
{
    return rk_text_matches(rk_mi_text(lane, "state"), "A active");
}

static RkGpuFocus read_focus(RkInferior *inferior)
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
    return (RkGpuFocus){0};
}

static bool select_lane(RkInferior *inferior, int wave, const char *thread)
{
    g_autoptr(json_t) lanes = list(inferior, "lanes", "-lane-info", wave);
    for (size_t i = 0; i < json_array_size(lanes); i++) {
        const json_t *lane = json_array_get(lanes, i);
        if (thread ? read_name(lane).thread == thread : is_active(lane)) {
            g_autoptr(json_t) result = rk_inferior_ask(inferior, "-thread-select -l %d %d",
                                                       (int)rk_mi_number(lane, "id"), wave);
            inferior->thread = result ? wave : inferior->thread;
            return result != NULL;
        }
    }
    return false;
}

static const char *select_thread(RkInferior *inferior, RkGpuFocus wanted)
{
    g_autoptr(json_t) threads = list(inferior, "threads", "-thread-info", 0);
    const char *block = wanted.block ? wanted.block : inferior->gpu.block;
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *wave = json_array_get(threads, i);
        const char *own = read_name(wave).block;
        if (own && (!block || own == block) &&
            select_lane(inferior, (int)rk_mi_number(wave, "id"), wanted.thread)) {
            return NULL;
        }
    }
    return "No such thread is on the GPU now";
}

// Returns a text, or a list's texts with commas between them.
static const char *get(const json_t *row, const char *key, const char *other_key)
{
    const json_t *value = json_object_get(row, json_object_get(row, key) ? key : other_key);
    g_autofree char *joined = json_is_array(value) ? json_dumps(value, JSON_COMPACT) : NULL;
    return rk_text_intern(joined ? joined : json_is_string(value) ? json_string_value(value) : "?");
}

static void list_devices(RkInferior *inferior, GString *text)
{
    g_autoptr(json_t) agents = list(inferior, "agents", "-agent-info", 0);
    for (size_t i = 0; i < json_array_size(agents); i++) {
        const json_t *row = json_array_get(agents, i);
        g_string_append_printf(text, "GPU %zu  %s (%s), %s cores\n", i,
                               get(row, "name", "device-name"), get(row, "architecture", ""),
                               get(row, "cores", ""));
    }
}

// A dispatch is "AMDGPU Dispatch A:Q:D (PKID N)", and its waves' names begin with those numbers.
static uint64_t count_blocks(const json_t *threads, const json_t *dispatch)
{
    g_auto(GStrv) words = g_strsplit(get(dispatch, "target-id", ""), " ", -1);
    g_autofree char *prefix =
        g_strdup_printf("AMDGPU Wave %s:", g_strv_length(words) > 2 ? words[2] : "?");
    g_autoptr(GHashTable) blocks = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *wave = json_array_get(threads, i);
        if (g_str_has_prefix(get(wave, "target-id", ""), prefix)) {
            g_hash_table_add(blocks, (gpointer)read_name(wave).block);
        }
    }
    return g_hash_table_size(blocks);
}

static void list_kernels(RkInferior *inferior, GString *text)
{
    g_autoptr(json_t) dispatches = list(inferior, "dispatches", "-dispatch-info", 0),
                      threads = list(inferior, "threads", "-thread-info", 0);
    for (size_t i = 0; i < json_array_size(dispatches); i++) {
        const json_t *row = json_array_get(dispatches, i);
        uint64_t grid[3], block[3];
        rk_vendor_read_index(get(row, "grid", ""), grid);
        rk_vendor_read_index(get(row, "workgroup", ""), block);
        // Its grid counts threads, where a launch's counts blocks.
        for (size_t axis = 0; axis < 3; axis++) {
            grid[axis] = block[axis] ? (grid[axis] + block[axis] - 1) / block[axis] : 0;
        }
        rk_vendor_describe_kernel(text, get(row, "kernel-function", "function"), grid, block,
                                  count_blocks(threads, row));
    }
}

// Lanes that have branched off are counted at their wave's place.
static RkGpuThreadGroup count_lanes(RkInferior *inferior, int wave)
{
    g_autoptr(json_t) lanes = list(inferior, "lanes", "-lane-info", wave);
    RkGpuThreadGroup crowd = {0};
    for (size_t i = 0; i < json_array_size(lanes); i++) {
        const json_t *lane = json_array_get(lanes, i);
        crowd.first = !crowd.first.thread && is_active(lane) ? read_name(lane) : crowd.first;
        crowd.count += !rk_text_matches(rk_mi_text(lane, "state"), "U unused");
    }
    return crowd;
}

static void list_crowds(RkInferior *inferior, GArray *crowds)
{
    g_autoptr(json_t) threads = list(inferior, "threads", "-thread-info", 0);
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *wave = json_array_get(threads, i), *frame = json_object_get(wave, "frame");
        int id = (int)rk_mi_number(wave, "id");
        const char *place =
            rk_text_intern_printf("%s %s", get(frame, "func", ""), get(frame, "line", "addr"));
        RkGpuThreadGroup crowd =
            read_name(wave).block ? count_lanes(inferior, id) : (RkGpuThreadGroup){0};
        guint index;
        if (crowd.count && g_ptr_array_find(places, place, &index)) {
            g_array_index(crowds, RkGpuThreadGroup, index).count += crowd.count;
        } else if (crowd.count && places->len < RK_MAX_GPU_THREAD_GROUPS) {
            crowd.frames = list(inferior, "stack", "-stack-list-frames", id);
            g_array_append_val(crowds, crowd);
            g_ptr_array_add(places, (gpointer)place);
        }
    }
}

const RkVendor rk_vendor_rocm = {
    .program = "rocgdb",
    .language = "hip",
    .section = ".hip_fatbin",
    .libraries = "libamdhip64*",
    .refusal = "unable to enable GPU debugging",
    .read_focus = read_focus,
    .select = select_thread,
    .list_devices = list_devices,
    .list_kernels = list_kernels,
    .list_crowds = list_crowds,
};
