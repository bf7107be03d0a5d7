#include "front_end/render/inspect_text.h"
#include "front_end/render/task_text.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/model/gpu_threads.h"
#include "front_end/render/wording.h"

#include <inttypes.h>
#include <string.h>

static const char *name_function(const RkPlace *place)
{
    return place->function ? place->function : "unknown code";
}

void rk_place_append(GString *text, const RkPlace *place)
{
    g_string_append(text, name_function(place));
    if (place->file && place->line) {
        g_string_append_printf(text, " at %s:%u", rk_text_basename(place->file), place->line);
    } else if (place->module) {
        g_string_append_printf(text, " in %s", place->module);
    }
    if (place->source) {
        g_string_append_printf(text, "\n%u  %s", place->line, place->source);
    }
}

static bool is_unknown(const char *index)
{
    return !index || g_str_equal(index, RK_GPU_UNKNOWN_INDEX);
}

void rk_gpu_focus_append(GString *text, const RkGpuFocus *focus)
{
    if (is_unknown(focus->block)) {
        g_string_append(text, "an unknown block");
    } else if (is_unknown(focus->thread)) {
        g_string_append_printf(text, "block %s, an unknown thread", focus->block);
    } else {
        g_string_append_printf(text, "block %s, thread %s", focus->block, focus->thread);
    }
}

void rk_warp_place_append(GString *text, const RkPlace *place)
{
    if (place) {
        RkPlace brief = *place;
        brief.source = NULL;
        g_string_append(text, "\nThe warp ran on to ");
        rk_place_append(text, &brief);
        g_string_append(text, "; its frames and variables are as they are there.");
    }
}

void rk_gpu_advice_append(GString *text, RkGpuAdvice advice)
{
    static const char *const words[] = {
        [RK_GPU_ADVICE_IMPRECISE_FAULT] =
            ("The fault may have been on an earlier line. To stop on its own, `start` again, "
             "`set amdgpu precise-memory on` and `continue`; that is slower."),
        [RK_GPU_ADVICE_NO_LINES_CUDA] = "This kernel has no lines; build it with nvcc's -G.",
        [RK_GPU_ADVICE_NO_LINES_ROCM] = "This kernel has no lines; build it with -g -O0.",
        [RK_GPU_ADVICE_NO_VARIABLES_CUDA] =
            "A kernel has variables only if it was built with nvcc's -G.",
        [RK_GPU_ADVICE_NO_VARIABLES_ROCM] =
            "A kernel has variables only if it was built with -g -O0.",
        [RK_GPU_ADVICE_VALUE_UNAVAILABLE] =
            "That value is unavailable: a GPU keeps it in a register only while it is needed.",
        [RK_GPU_ADVICE_NOT_IN_DUMP] =
            "The dump lacks that memory; the light ones that Rankle asks for have only registers.",
        [RK_GPU_ADVICE_UNPLACED_FAULT] = ("The GPU has not recorded which instruction raised the "
                                          "fault, so it may lie before this "
                                          "place. `rankle check --tool cuda-memcheck` finds it."),
        [RK_GPU_ADVICE_WARP_ENDED] = ("The threads at fault had ended when the GPU stopped, so the "
                                      "frames and variables are another thread's."),
        [RK_GPU_ADVICE_UNKNOWN_INDICES] =
            ("The GPU has not recorded the kernel, block and threads of waves that began before "
             "the "
             "debugger came. It does in a job that is started with HSA_ENABLE_DEBUG=1."),
    };
    if (advice != RK_GPU_ADVICE_NONE) {
        g_string_append_printf(text, "\n%s", words[advice]);
    }
}

char *rk_frame_list_label(const RkFrameList *list, size_t index)
{
    const char *function = name_function(list->frames->pdata[index]);
    if (list->begins_with_fault && index == 0) {
        return g_strdup_printf("%s, at the GPU's fault", function);
    }
    if (list->begins_with_fault && index == 1 && list->is_warp_at_fault) {
        return g_strdup_printf("%s, where the warp stopped", function);
    }
    if (index + list->n_earlier >= list->frames->len) {
        return g_strdup_printf("%s, of an earlier exception", function);
    }
    return index == list->begins_with_fault && list->callee
               ? g_strdup_printf("%s, in %s", function, list->callee)
               : g_strdup(function);
}

static void describe_selected_frame(const void *body, GString *text)
{
    rk_place_append(text, &((const RkSelectedFrame *)body)->place);
}

static void describe_frame_list(const void *body, GString *text)
{
    const RkFrameList *list = body;
    for (size_t i = 0; i < rk_list_length(list->frames); i++) {
        rk_place_append(text, list->frames->pdata[i]);
        g_string_append_c(text, '\n');
    }
}

static void describe_thread_list(const void *body, GString *text)
{
    const RkThreadList *list = body;
    for (size_t i = 0; i < rk_list_length(list->threads); i++) {
        const RkListedThread *thread = list->threads->pdata[i];
        g_string_append_printf(text, "%c %u  ", thread->is_selected ? '*' : ' ', thread->number);
        rk_place_append(text, &thread->place);
        if (thread->name) {
            g_string_append_printf(text, "  \"%s\"", thread->name);
        }
        g_string_append_c(text, '\n');
    }
}

static void describe_task_list(const void *body, GString *text)
{
    const RkTaskList *list = body;
    RK_FOREACH (const RkListedTask, task, list->tasks) {
        const char *state = rk_task_describe_state(task->state, task->awaited);
        g_string_append_printf(text, "%s  ", task->name);
        rk_place_append(text, &task->place);
        if (task->callee) {
            g_string_append_printf(text, ", in %s", task->callee);
        }
        g_string_append_printf(text, "%s%s\n", state ? ", " : "", state ? state : "");
    }
    g_string_append(text, list->is_cut                      ? "There are more."
                          : rk_list_length(list->tasks) > 0 ? ""
                                                            : "asyncio has no unfinished tasks.");
}

static void describe_source_listing(const void *body, GString *text)
{
    const RkSourceListing *listing = body;
    for (uint32_t i = 0; listing->lines && listing->lines[i]; i++) {
        uint32_t line = listing->first_line + i;
        g_string_append_printf(text, "%c%4u  %s\n", line == listing->selected_line ? '>' : ' ',
                               line, listing->lines[i]);
    }
}

static void describe_source_file(const void *body, GString *text)
{
    g_string_append(text, ((const RkSourceFile *)body)->path);
}

static void describe_line_calls(const void *body, GString *text)
{
    const GPtrArray *calls = ((const RkLineCalls *)body)->calls;
    if (rk_list_length(calls) == 0) {
        g_string_append(text, "No call is written on this line.");
        return;
    }
    int width = 0;
    RK_FOREACH (const RkLineCall, call, calls) {
        width = MAX(width, (int)strlen(call->name));
    }
    RK_FOREACH (const RkLineCall, call, calls) {
        g_string_append_printf(text, "%-*s  %s\n", width, call->name, call->text);
    }
}

static void describe_gpu_selection(const void *body, GString *text)
{
    const RkGpuSelection *selection = body;
    if (selection->focus.block) {
        g_string_append(text, "On the GPU in ");
        rk_gpu_focus_append(text, &selection->focus);
    } else {
        g_string_append(text, "On the host");
    }
    g_string_append(text, ", ");
    rk_place_append(text, &selection->place);
    rk_warp_place_append(text, selection->warp_place);
    if (selection->focus.block && is_unknown(selection->focus.thread)) {
        rk_gpu_advice_append(text, RK_GPU_ADVICE_UNKNOWN_INDICES);
    }
}

static void describe_gpu_device_list(const void *body, GString *text)
{
    const GPtrArray *devices = ((const RkGpuDeviceList *)body)->devices;
    if (rk_list_length(devices) == 0) {
        g_string_append(text, "No GPU is in use yet.");
        return;
    }
    RK_FOREACH (const RkGpuDevice, device, devices) {
        g_string_append_printf(text, "GPU %s  %s (%s), %s %s\n", device->number, device->name,
                               device->architecture,
                               device->cores ? device->cores : device->multiprocessors,
                               device->cores ? "cores" : "multiprocessors");
    }
}

static void describe_gpu_kernel_list(const void *body, GString *text)
{
    const RkGpuKernelList *list = body;
    for (size_t i = 0; i < rk_list_length(list->kernels); i++) {
        const RkGpuKernel *kernel = list->kernels->pdata[i];
        bool may_be_more = list->has_unknown_waves && kernel->running_blocks < kernel->blocks;
        g_string_append_printf(
            text, "%s%s <<<%s, %s>>>, %s%" PRId64 " of %" PRId64 " blocks running", i ? "\n" : "",
            kernel->name, kernel->grid, kernel->block, may_be_more ? "at least " : "",
            kernel->running_blocks, kernel->blocks);
    }
    if (rk_list_length(list->kernels) == 0) {
        g_string_append(text, list->has_unknown_waves
                                  ? "A kernel is running; `info gpu threads` says where."
                                  : "No kernel is running.");
    }
    if (list->has_unknown_waves) {
        rk_gpu_advice_append(text, RK_GPU_ADVICE_UNKNOWN_INDICES);
    }
}

static void describe_gpu_threads_at(const void *body, GString *text)
{
    const RkGpuThreadsAt *threads = body;
    // Without a wave's indices, the debugger cannot tell which of its lanes are unused.
    g_string_append_printf(text, "%s: %s%u thread%s in ",
                           rk_gpu_name_kernel(&(RkGpuThreads){threads->kernel, threads->region}),
                           threads->thread ? "up to " : "", threads->count,
                           threads->count == 1 ? "" : "s");
    rk_place_append(text, &threads->place);
    if (threads->thread) {
        g_string_append_printf(text, " (their indices are unknown; `thread %u` selects one)",
                               threads->thread);
    } else if (threads->first.block) {
        g_string_append_printf(
            text, threads->count > 1 ? " (from block %s, thread %s)" : " (block %s: thread %s)",
            threads->first.block, threads->first.thread);
    } else {
        g_string_append(text, " (no lane is active)");
    }
}

static void describe_gpu_places_omitted(const void *body, GString *text)
{
    g_string_append_printf(text, "Note: only %u places on its GPU are shown.",
                           ((const RkGpuPlacesOmitted *)body)->shown);
}

static void describe_inspect_refusal(const void *body, GString *text)
{
    const RkInspectRefusal *refusal = body;
    const char *name = refusal->name ? refusal->name : "";
    switch (refusal->problem) {
    case RK_INSPECT_NO_INNER_FRAME:
        g_string_append(text, "There is no frame that far in.");
        break;
    case RK_INSPECT_NO_OUTER_FRAME:
        g_string_append(text, "There is no frame that far out.");
        break;
    case RK_INSPECT_NO_FRAME_AT:
        g_string_append_printf(text, "No frame is in %s.", name);
        break;
    case RK_INSPECT_NO_THREADS:
        g_string_append_printf(text, "There is no thread %s; `info threads` lists them.",
                               refusal->name);
        break;
    case RK_INSPECT_NO_THREAD:
        g_string_append_printf(text, "There is no thread %u; `info threads` lists them.",
                               refusal->number);
        break;
    case RK_INSPECT_NO_LINES:
        g_string_append(text, "This frame has no lines; build with -g.");
        break;
    case RK_INSPECT_UNREADABLE_FILE:
        g_string_append_printf(
            text, "%s cannot be read; if it has moved, use `set substitute-path`.", name);
        break;
    case RK_INSPECT_PAST_END:
        g_string_append_printf(text, "%s has only %u lines.", name, refusal->number);
        break;
    case RK_INSPECT_NO_SOURCE_FOR_CALLS:
        g_string_append(text, "The calls are read from the source, and this frame has none.");
        break;
    case RK_INSPECT_NO_GPU_SUPPORT:
        g_string_append(text,
                        "Its debugger knows no GPUs; start with --debugger cuda-gdb or rocgdb.");
        break;
    case RK_INSPECT_NO_GPU_THREAD:
        g_string_append(
            text, "No such thread is on the GPU now; `info gpu threads` lists those that are.");
        break;
    case RK_INSPECT_UNKNOWN_GPU_THREAD:
        g_string_append(text,
                        "No such thread is known; `info gpu threads` says how to select others.");
        rk_gpu_advice_append(text, RK_GPU_ADVICE_UNKNOWN_INDICES);
        break;
    }
}

const RkWording rk_inspect_wordings[] = {
    {&rk_selected_frame_schema, describe_selected_frame},
    {&rk_frame_list_schema, describe_frame_list},
    {&rk_thread_list_schema, describe_thread_list},
    {&rk_task_list_schema, describe_task_list},
    {&rk_source_listing_schema, describe_source_listing},
    {&rk_source_file_schema, describe_source_file},
    {&rk_line_calls_schema, describe_line_calls},
    {&rk_gpu_selection_schema, describe_gpu_selection},
    {&rk_gpu_device_list_schema, describe_gpu_device_list},
    {&rk_gpu_kernel_list_schema, describe_gpu_kernel_list},
    {&rk_gpu_threads_at_schema, describe_gpu_threads_at},
    {&rk_gpu_places_omitted_schema, describe_gpu_places_omitted},
    {&rk_inspect_refusal_schema, describe_inspect_refusal},
    {NULL},
};
