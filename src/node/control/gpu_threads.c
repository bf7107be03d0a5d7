#include "node/control/gpu_threads.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/command_messages.h"
#include "node/backend/gpu.h"
#include "node/backend/gpu_indices.h"
#include "node/control/frame_selection.h"
#include "node/control/gpu_faults.h"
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
    if (rk_gpu_focus_is_at_fault(inferior)) {
        rk_gpu_move_to_fault(inferior, &selection.place, &selection.warp_place);
    }
    rk_inferior_reply(inferior, answers, &rk_gpu_selection_schema, &selection);
    g_free(selection.warp_place);
}

static bool has_unknown_waves(RkInferior *inferior)
{
    const RkGpuOps *gpu = inferior->backend->gpu;
    return gpu->has_unknown_waves && gpu->has_unknown_waves(inferior);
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
        refuse(inferior,
               has_unknown_waves(inferior) ? RK_INSPECT_UNKNOWN_GPU_THREAD
                                           : RK_INSPECT_NO_GPU_THREAD,
               answers);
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

static RkStack *make_stack(const RkGpuThreadGroup *group)
{
    RkStack *stack = rk_stack_new();
    rk_gpu_append_frames(group->stack, 0, stack->frames);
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

// Takes the threads of @fault out of the group at the place where they have stopped.
static void leave_out(GArray *groups, const RkGpuFault *fault)
{
    const RkNativeFrame *stopped = rk_native_stack_at(fault->stack, 0);
    RK_FOREACH_VALUE (RkGpuThreadGroup, group, groups) {
        const RkNativeFrame *own = rk_native_stack_at(group->stack, 0);
        if (fault->n_threads && group->count >= fault->n_threads &&
            (own->line ? own->file == stopped->file && own->line == stopped->line
                       : own->address == stopped->address)) {
            group->count -= fault->n_threads;
            if (g_str_equal(group->first.block.text, fault->block.text)) {
                group->first = (RkGpuIndices){0}; // It may be one of them.
            }
            return;
        }
    }
}

static void add_fault(RkDeviceStacks *device, const RkGpuFault *fault, uint32_t exception)
{
    RkStack *stack =
        make_stack(&(RkGpuThreadGroup){.count = MAX(fault->n_threads, 1), .stack = fault->stack});
    if (fault->address) {
        g_autoptr(GArray) stopped = stack->frames;
        stack->frames = rk_gpu_fault_frames(fault);
        stack->gpu.stopped_at = rk_device_name_stop(stack->frames, stopped);
    }
    stack->failed = true;
    stack->gpu.in_blocks = fault->n_threads ? rk_text_intern(fault->block.text) : NULL;
    stack->gpu.in_threads = fault->threads;
    g_ptr_array_add(device->stacks, stack);
    rk_device_stacks_set_fault(
        device, (RkDeviceFault){exception, fault->device, fault->n_threads, fault->address != 0},
        &stack->gpu);
}

RkDeviceStacks rk_gpu_read_stacks(RkInferior *inferior)
{
    RkDeviceStacks device = {g_ptr_array_new_with_free_func((GDestroyNotify)rk_stack_free),
                             .waiters = g_array_new(false, false, sizeof(RkWaiter))};
    if (!inferior || inferior->state != RK_STOPPED || !inferior->backend->gpu) {
        return device;
    }
    g_autoptr(GArray) groups = list_thread_groups(inferior);
    device.note = groups->len < RK_MAX_GPU_THREAD_GROUPS
                      ? NULL
                      : rk_text_intern_printf("only %u places on its GPU are shown", groups->len);
    uint32_t exception;
    const RkGpuFault *fault = rk_gpu_fault_of_stop(inferior, &exception);
    if (fault) {
        leave_out(groups, fault);
        add_fault(&device, fault, exception);
    }
    RK_FOREACH_VALUE (const RkGpuThreadGroup, group, groups) {
        if (group->count == 0) {
            continue;
        }
        RkStack *stack = make_stack(group);
        if (rk_gpu_indices_are_unknown(&group->first)) {
            device.note =
                device.note ? device.note
                            : rk_text_intern(
                                  "its GPU has not recorded the blocks and threads of some waves; "
                                  "it does in a job that is started with HSA_ENABLE_DEBUG=1");
        } else if (has_active_thread(group)) {
            set_index_ranges(stack, group);
        }
        g_ptr_array_add(device.stacks, stack);
    }
    return device;
}

// Returns the number by which `thread` selects the debugger's thread @id, or 0.
static uint32_t number_thread(const RkInferior *inferior, int id)
{
    const RkInferiorThread *thread = rk_inferior_find_thread(inferior, id);
    return thread ? thread->number : 0;
}

// Each place is an answer of its own, so that ranks merge wherever they agree.
static void list_threads(RkInferior *inferior, RkAnswers *answers)
{
    g_autoptr(GArray) groups = list_thread_groups(inferior);
    RK_FOREACH_VALUE (const RkGpuThreadGroup, group, groups) {
        RkStack *stack = make_stack(group);
        RkGpuThreadsAt threads = {stack->gpu.kernel, stack->gpu.region, group->count};
        if (has_active_thread(group)) {
            threads.first = rk_gpu_indices_to_focus(&group->first);
        }
        if (rk_gpu_indices_are_unknown(&group->first)) {
            threads.thread = number_thread(inferior, group->stack->thread);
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
        RkGpuKernelList kernels = {.has_unknown_waves = has_unknown_waves(inferior)};
        gpu->list_kernels(inferior, &kernels);
        rk_inferior_reply(inferior, answers, &rk_gpu_kernel_list_schema, &kernels);
        rk_schema_clear(&rk_gpu_kernel_list_schema, &kernels);
    } else {
        list_threads(inferior, answers);
    }
}
