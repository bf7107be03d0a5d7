#include "node/control/gpu_threads.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/command_messages.h"
#include "node/backend/gpu.h"
#include "node/backend/gpu_indices.h"
#include "node/control/frame_selection.h"
#include "node/runtimes/kernel_names.h"
#include "node/runtimes/waiter.h"

static void refuse(const RkInferior *inferior, enum RkInspectProblem problem, RkAnswers *answers)
{
    rk_inferior_refuse(inferior, answers, &rk_inspect_refusal_schema, &(RkInspectRefusal){problem});
}

static void reply_with_selection(const RkInferior *inferior, RkAnswers *answers)
{
    RkGpuSelection selection = {rk_gpu_indices_to_focus(rk_gpu_focus(inferior)),
                                rk_place_from_frame(&inferior->place)};
    rk_inferior_reply(inferior, answers, &rk_gpu_selection_schema, &selection);
}

static void follow_focus(RkInferior *inferior)
{
    rk_gpu_read_focus(inferior);
    g_autoptr(GPtrArray) one = RK_LIST(inferior);
    rk_frames_select_users(one, NULL);
}

void rk_gpu_select(RkInferior *inferior, const RkSelectGpuThread *request, RkAnswers *answers)
{
    const RkGpuOps *gpu = inferior->backend->gpu;
    RkGpuIndices wanted = {rk_gpu_index_parse(request->block), rk_gpu_index_parse(request->thread)};
    if (!gpu) {
        refuse(inferior, RK_INSPECT_NO_GPU_SUPPORT, answers);
    } else if (!request->block && !request->thread) {
        reply_with_selection(inferior, answers);
    } else if (gpu->select(inferior, wanted)) {
        follow_focus(inferior);
        reply_with_selection(inferior, answers);
    } else {
        refuse(inferior, RK_INSPECT_NO_GPU_THREAD, answers);
    }
}

static void run_focus_command(RkInferior *inferior, const char *line, RkAnswers *answers)
{
    bool has_failed;
    g_autofree char *output =
        inferior->backend->gpu->run_focus_command(inferior, line, &has_failed);
    RkDebuggerText text = {g_strchomp(output)};
    RkGpuIndices before = *rk_gpu_focus(inferior);
    follow_focus(inferior);
    const RkGpuIndices *after = rk_gpu_focus(inferior);
    if (!g_str_equal(after->block.text, before.block.text) ||
        !g_str_equal(after->thread.text, before.thread.text)) {
        // The vendor's output is dropped: it names hardware units, which differ from rank to rank,
        // so the ranks' answers could not be merged.
        reply_with_selection(inferior, answers);
    } else if (has_failed) {
        rk_inferior_refuse(inferior, answers, &rk_debugger_text_schema, &text);
    } else {
        rk_inferior_reply(inferior, answers, &rk_debugger_text_schema, &text);
    }
}

GPtrArray *rk_gpu_run_command(const GPtrArray *inferiors, const char *line, RkAnswers *answers)
{
    GPtrArray *others = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        const RkGpuOps *gpu = inferior->state == RK_STOPPED ? inferior->backend->gpu : NULL;
        if (gpu && g_str_has_prefix(line, gpu->focus_command)) {
            run_focus_command(inferior, line, answers);
        } else {
            g_ptr_array_add(others, inferior);
        }
    }
    return others;
}

static void group_clear(gpointer group)
{
    rk_native_stack_free(((RkGpuThreadGroup *)group)->stack);
}

static GArray *list_thread_groups(RkInferior *inferior)
{
    GArray *groups = g_array_new(false, false, sizeof(RkGpuThreadGroup));
    g_array_set_clear_func(groups, group_clear);
    inferior->backend->gpu->list_thread_groups(inferior, groups);
    rk_gpu_restore_focus(inferior);
    return groups;
}

static RkStack *make_stack(const RkInferior *inferior, const RkGpuThreadGroup *group)
{
    RkStack *stack = rk_stack_new();
    for (size_t i = group->stack->frames->len; i-- > 0;) {
        RkFrame frame = rk_frame_from_native(inferior, rk_native_stack_at(group->stack, i));
        frame.language = rk_text_intern(inferior->backend->gpu->language);
        frame.module = NULL;
        g_array_append_val(stack->frames, frame);
    }
    RkFrame *outermost = stack->frames->len ? rk_frames_at(stack->frames, 0) : &(RkFrame){0};
    RkKernelName name = rk_kernel_name(outermost->function ? outermost->function : "?");
    outermost->function = name.function;
    stack->gpu = (RkGpuThreads){name.function, name.region};
    stack->threads = group->count;
    return stack;
}

static bool has_active_thread(const RkGpuThreadGroup *group)
{
    return *group->first.block.text && *group->first.thread.text;
}

// A report's stacks hold only interned texts.
static void set_index_ranges(RkStack *stack, const RkGpuThreadGroup *group)
{
    const char *more = group->count > 1 ? ".." : "";
    stack->gpu.in_blocks = rk_text_intern_printf("%s%s", group->first.block.text, more);
    stack->gpu.in_threads = rk_text_intern_printf("%s%s", group->first.thread.text, more);
}

RkDeviceStacks rk_gpu_read_stacks(RkInferior *inferior)
{
    RkDeviceStacks device = {g_ptr_array_new_with_free_func((GDestroyNotify)rk_stack_free),
                             .waiters = g_array_new(false, false, sizeof(RkWaiter))};
    if (!inferior || inferior->state != RK_STOPPED || !inferior->backend->gpu) {
        return device;
    }
    g_autoptr(GArray) groups = list_thread_groups(inferior);
    RK_FOREACH_VALUE (const RkGpuThreadGroup, group, groups) {
        RkStack *stack = make_stack(inferior, group);
        if (has_active_thread(group)) {
            set_index_ranges(stack, group);
        }
        g_ptr_array_add(device.stacks, stack);
    }
    device.note = groups->len < RK_MAX_GPU_THREAD_GROUPS
                      ? NULL
                      : rk_text_intern_printf("only %u places on its GPU are shown", groups->len);
    return device;
}

// Each place is an answer of its own, so that ranks merge wherever they agree.
static void list_threads(RkInferior *inferior, RkAnswers *answers)
{
    g_autoptr(GArray) groups = list_thread_groups(inferior);
    RK_FOREACH_VALUE (const RkGpuThreadGroup, group, groups) {
        RkStack *stack = make_stack(inferior, group);
        RkGpuThreadsAt threads = {stack->gpu.kernel, stack->gpu.region, group->count};
        if (has_active_thread(group)) {
            threads.first = rk_gpu_indices_to_focus(&group->first);
        }
        if (stack->frames->len > 0) {
            threads.place =
                rk_place_from_frame(rk_frames_at(stack->frames, stack->frames->len - 1));
        }
        rk_inferior_reply(inferior, answers, &rk_gpu_threads_at_schema, &threads);
        rk_stack_free(stack);
    }
    if (groups->len == 0) {
        rk_inferior_reply(inferior, answers, &rk_gpu_kernel_list_schema, &(RkGpuKernelList){0});
    } else if (groups->len >= RK_MAX_GPU_THREAD_GROUPS) {
        rk_inferior_reply(inferior, answers, &rk_gpu_places_omitted_schema,
                          &(RkGpuPlacesOmitted){groups->len});
    }
}

void rk_gpu_list(RkInferior *inferior, RkListTopic topic, RkAnswers *answers)
{
    const RkGpuOps *gpu = inferior->backend->gpu;
    if (!gpu) {
        refuse(inferior, RK_INSPECT_NO_GPU_SUPPORT, answers);
    } else if (topic == RK_LIST_GPU_DEVICES) {
        RkGpuDeviceList devices = {0};
        gpu->list_devices(inferior, &devices);
        rk_inferior_reply(inferior, answers, &rk_gpu_device_list_schema, &devices);
        rk_schema_clear(&rk_gpu_device_list_schema, &devices);
    } else if (topic == RK_LIST_GPU_KERNELS) {
        RkGpuKernelList kernels = {0};
        gpu->list_kernels(inferior, &kernels);
        rk_inferior_reply(inferior, answers, &rk_gpu_kernel_list_schema, &kernels);
        rk_schema_clear(&rk_gpu_kernel_list_schema, &kernels);
    } else {
        list_threads(inferior, answers);
    }
}
