#include "node/gdb/gpu.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/gdb/frames.h"
#include "node/gdb/vendor.h"
#include "node/runtimes/kernel_names.h"
#include "node/runtimes/waiter.h"
#include "node/symbols/names.h"

#include <string.h>

void rk_gpu_read_focus(RkInferior *inferior)
{
    const RkVendor *vendor = inferior->instance->vendor;
    RkGpuFocus focus = vendor ? vendor->read_focus(inferior) : (RkGpuFocus){0};
    inferior->gpu.block = focus.block;
    inferior->gpu.thread = focus.thread;
}

// In ROCgdb a command names its thread, and a wave keeps its lane.
void rk_gpu_leave(RkInferior *inferior)
{
    if (inferior->instance->vendor == &rk_vendor_cuda && inferior->state == RK_STOPPED) {
        json_decref(rk_inferior_ask(inferior, "-thread-select %d", inferior->thread));
    }
}

void rk_gpu_restore_focus(RkInferior *inferior)
{
    rk_gpu_leave(inferior);
    if (inferior->instance->vendor == &rk_vendor_cuda && inferior->state == RK_STOPPED &&
        inferior->gpu.block) {
        rk_vendor_cuda.select(inferior, (RkGpuFocus){inferior->gpu.block, inferior->gpu.thread});
    }
}

const char *rk_gpu_describe_focus(const RkInferior *inferior)
{
    return inferior->gpu.block
               ? rk_text_intern_printf("block %s, thread %s", inferior->gpu.block,
                                       inferior->gpu.thread ? inferior->gpu.thread : "?")
               : NULL;
}

static const RkVendor *need_vendor(const RkInferior *inferior, RkAnswers *answers)
{
    if (!inferior->instance->vendor) {
        rk_inferior_answer(inferior, answers, true,
                           "Its debugger knows no GPUs; start with --debugger cuda-gdb or rocgdb.");
    }
    return inferior->instance->vendor;
}

static void tell_focus(RkInferior *inferior, RkAnswers *answers)
{
    const char *focus = rk_gpu_describe_focus(inferior);
    g_autofree char *place = rk_place_describe(inferior),
                    *text = g_strdup_printf("On the %s%s, %s", focus ? "GPU in " : "host",
                                            focus ? focus : "", place);
    rk_answers_add_rank(answers, inferior->rank,
                        (RkAnswer){.text = text,
                                   .state = rk_run_state_name(inferior->state),
                                   .file = inferior->place.file,
                                   .line = inferior->place.line});
}

static void take_new_focus(RkInferior *inferior)
{
    rk_gpu_read_focus(inferior);
    g_ptr_array_unref(rk_places_choose(inferior->pool, &(GPtrArray){(gpointer *)&inferior, 1}));
}

void rk_gpu_select(const GPtrArray *inferiors, const char *block, const char *thread,
                   RkAnswers *answers)
{
    RkGpuFocus wanted = {*block ? rk_vendor_format_index(block) : NULL,
                         *thread ? rk_vendor_format_index(thread) : NULL};
    RK_FOREACH (RkInferior, inferior, inferiors) {
        const RkVendor *vendor = need_vendor(inferior, answers);
        const char *problem =
            vendor && (*block || *thread) ? vendor->select(inferior, wanted) : NULL;
        if (problem) {
            rk_inferior_answer(inferior, answers, true,
                               "%s; `info gpu threads` lists those that are.", problem);
        } else if (vendor) {
            if (*block || *thread) {
                take_new_focus(inferior);
            }
            tell_focus(inferior, answers);
        }
    }
}

// cuda-gdb undoes a change of focus after a command that names a thread.
static void select_in_vendors_words(RkInferior *inferior, const char *command, RkAnswers *answers)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *quoted = rk_mi_quote(command);
    const RkMiCall *call = inferior->instance->vendor == &rk_vendor_cuda
                               ? rk_gdb_send(inferior->instance->gdb, batch, NULL,
                                             "-interpreter-exec console %s", quoted)
                               : rk_inferior_type(inferior, batch, "%s", command);
    rk_mi_batch_await(batch);
    const char *before = rk_gpu_describe_focus(inferior);
    take_new_focus(inferior);
    if (rk_gpu_describe_focus(inferior) != before) {
        // The vendor's own answer names hardware, and so never merges.
        tell_focus(inferior, answers);
    } else {
        rk_inferior_answer(inferior, answers, call->error, "%s",
                           call->error ? call->error : call->console->str);
    }
}

GPtrArray *rk_gpu_run_command(const GPtrArray *inferiors, const char *command, RkAnswers *answers)
{
    GPtrArray *others = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (inferior->instance->vendor && inferior->state == RK_STOPPED &&
            g_regex_match_simple("^(cuda|lane) ", command, G_REGEX_RAW, 0)) {
            select_in_vendors_words(inferior, command, answers);
        } else {
            g_ptr_array_add(others, inferior);
        }
    }
    return others;
}

static void crowd_clear(gpointer crowd)
{
    json_decref(((RkGpuThreadGroup *)crowd)->frames);
}

static RkStack *make_stack(RkInferior *inferior, const RkGpuThreadGroup *crowd)
{
    RkStack *stack = rk_stack_new();
    for (size_t i = json_array_size(crowd->frames); i-- > 0;) {
        RkFrame frame = rk_frame_from_gdb(inferior, json_array_get(crowd->frames, i));
        frame.language = rk_text_intern(inferior->instance->vendor->language);
        frame.module = NULL;
        g_array_append_val(stack->frames, frame);
    }
    RkFrame *outermost = stack->frames->len ? rk_frames_at(stack->frames, 0) : &(RkFrame){0};
    RkKernelName name = rk_kernel_name(outermost->function ? outermost->function : "?");
    outermost->function = name.function;
    stack->gpu = (RkGpuThreads){name.function, name.region};
    stack->threads = crowd->count;
    const char *more = crowd->count > 1 ? ".." : "";
    if (crowd->first.block && crowd->first.thread) {
        stack->gpu.in_blocks = rk_text_intern_printf("%s%s", crowd->first.block, more);
        stack->gpu.in_threads = rk_text_intern_printf("%s%s", crowd->first.thread, more);
    }
    return stack;
}

RkDeviceStacks rk_gpu_read_stacks(RkInferior *inferior)
{
    RkDeviceStacks device = {g_ptr_array_new_with_free_func((GDestroyNotify)rk_stack_free),
                             .waiters = g_array_new(false, false, sizeof(RkWaiter))};
    if (!inferior || inferior->state != RK_STOPPED || !inferior->instance->vendor) {
        return device;
    }
    g_autoptr(GArray) crowds = g_array_new(false, false, sizeof(RkGpuThreadGroup));
    g_array_set_clear_func(crowds, crowd_clear);
    inferior->instance->vendor->list_crowds(inferior, crowds);
    rk_gpu_restore_focus(inferior);
    RK_FOREACH_VALUE (const RkGpuThreadGroup, crowd, crowds) {
        g_ptr_array_add(device.stacks, make_stack(inferior, crowd));
    }
    device.note = crowds->len < RK_MAX_GPU_THREAD_GROUPS
                      ? NULL
                      : rk_text_intern_printf("only %d places on its GPU are shown", crowds->len);
    return device;
}

// Each place is an answer of its own, so that ranks merge wherever they agree.
static void list_threads(RkInferior *inferior, RkAnswers *answers)
{
    g_auto(RkDeviceStacks) device = rk_gpu_read_stacks(inferior);
    RK_FOREACH (const RkStack, stack, device.stacks) {
        const RkFrame *frame = stack->frames->len
                                   ? rk_frames_at(stack->frames, stack->frames->len - 1)
                                   : &(RkFrame){0};
        g_autofree char *line = rk_frame_format_line(frame);
        const char *which = rk_gpu_describe_threads(&stack->gpu);
        rk_inferior_answer(
            inferior, answers, false, "%s: %u thread%s in %s%s%s (%s)",
            rk_gpu_name_kernel(&stack->gpu), stack->threads, stack->threads == 1 ? "" : "s",
            frame->function ? rk_name_shorten(frame->function) : "unknown code", line ? " at " : "",
            line ? line : "", which ? which : "no lane is active");
    }
    if (device.stacks->len == 0 || device.note) {
        rk_inferior_answer(inferior, answers, false,
                           device.note ? "Note: %s." : "No kernel is running.", device.note);
    }
}

void rk_gpu_list(const GPtrArray *inferiors, const char *what, RkAnswers *answers)
{
    RK_FOREACH (RkInferior, inferior, inferiors) {
        const RkVendor *vendor = need_vendor(inferior, answers);
        g_autoptr(GString) text = g_string_new(NULL);
        bool wants_devices = g_str_equal(what, "devices");
        if (vendor && g_str_equal(what, "threads")) {
            list_threads(inferior, answers);
        } else if (vendor) {
            (wants_devices ? vendor->list_devices : vendor->list_kernels)(inferior, text);
            rk_inferior_answer(inferior, answers, false, "%s",
                               text->len       ? text->str
                               : wants_devices ? "No GPU is in use yet."
                                               : "No kernel is running.");
        }
    }
}

const char *rk_gpu_explain_value(const RkInferior *inferior, const char *answer)
{
    const char *pattern = "<optimized out>|<unavailable>|^No symbol|^No locals";
    if (!inferior->gpu.block) {
        return "";
    }
    if (inferior->instance->has_cores && strstr(answer, "CUDBG_ERROR")) {
        return "\nThe dump lacks that memory; the light ones that Rankle asks for have only "
               "registers.";
    }
    if (!g_regex_match_simple(pattern, answer, G_REGEX_RAW, 0)) {
        return "";
    }
    return strchr(answer, '<') ? "\nThat value is unavailable: a GPU keeps it in a register only "
                                 "while it is needed."
           : inferior->instance->vendor == &rk_vendor_cuda
               ? "\nA kernel has variables only if it was built with nvcc's -G."
               : "\nA kernel has variables only if it was built with -g -O0.";
}

const char *rk_gpu_explain_stop(RkInferior *inferior, const char *reason)
{
    if (!inferior->gpu.block) {
        return NULL;
    }
    if (inferior->instance->vendor == &rk_vendor_rocm &&
        rk_text_matches(reason, "SIGSEGV* SIGBUS*")) {
        g_autoptr(json_t) precise = rk_inferior_ask(inferior, "-gdb-show amdgpu precise-memory");
        if (!rk_text_matches(rk_mi_text(precise, "value"), "on")) {
            return "The fault may have been on an earlier line. To stop on its own, `start` again, "
                   "`set amdgpu precise-memory on` and `continue`; that is slower.";
        }
    }
    return inferior->place.line ? NULL
           : inferior->instance->vendor == &rk_vendor_cuda
               ? "This kernel has no lines; build it with nvcc's -G."
               : "This kernel has no lines; build it with -g -O0.";
}
