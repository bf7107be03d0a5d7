#include "node/backend/gpu.h"

#include "node/backend/command_ops.h"
#include "node/backend/gpu_indices.h"
#include "node/backend/inferior.h"

#include <string.h>

typedef struct {
    RkGpuIndices focus;
    RkGpuFault *stop_fault, *focus_fault; // Each is a reference to an rc box, or NULL.
    uint32_t exception;                   // The number of the stop's fault.
    bool has_complained, has_checked_tools;
} GpuState;

static void fault_clear(gpointer fault)
{
    rk_native_stack_free(((RkGpuFault *)fault)->stack);
    g_array_unref(((RkGpuFault *)fault)->frames);
}

// Takes the reference to @fault, which may be NULL.
static void set_fault(RkGpuFault **slot, RkGpuFault *fault)
{
    if (*slot) {
        g_rc_box_release_full(*slot, fault_clear);
    }
    *slot = fault;
}

static void forget_faults(void *state)
{
    set_fault(&((GpuState *)state)->stop_fault, NULL);
    set_fault(&((GpuState *)state)->focus_fault, NULL);
}

static GpuState *state_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(GpuState), forget_faults};
    return rk_inferior_part(inferior, &part);
}

const RkGpuIndices *rk_gpu_focus(const RkInferior *inferior)
{
    return &state_of(inferior)->focus;
}

bool rk_gpu_has_focus(const RkInferior *inferior)
{
    return *rk_gpu_focus(inferior)->block.text;
}

static RkGpuFault *read_fault(RkInferior *inferior)
{
    RkGpuFault *fault = g_rc_box_new0(RkGpuFault);
    fault->device = -1;
    fault->stack = rk_native_stack_new(inferior, inferior->thread);
    fault->frames = rk_frames_new();
    inferior->backend->gpu->read_fault(inferior, fault);
    return fault;
}

void rk_gpu_read_focus(RkInferior *inferior)
{
    const RkGpuOps *gpu = inferior->backend->gpu;
    if (!gpu) {
        return;
    }
    GpuState *state = state_of(inferior);
    state->focus = gpu->read_focus(inferior);
    // Many warps may have had a fault by the time that the GPU stops for one.
    if (state->stop_fault && state->stop_fault->n_threads) {
        RkGpuFault *own = rk_gpu_has_focus(inferior) ? read_fault(inferior) : NULL;
        if (own && !own->n_threads) {
            set_fault(&own, NULL);
        }
        set_fault(&state->focus_fault, own);
    }
    if (rk_gpu_has_focus(inferior) && gpu->find_missing_tool && !state->has_checked_tools) {
        state->has_checked_tools = true;
        const char *tool = gpu->find_missing_tool(inferior);
        if (tool) {
            rk_inferior_notify(inferior, RK_RUN_NOTICE_NO_DISASSEMBLER, tool);
        }
    }
}

void rk_gpu_read_stop(RkInferior *inferior, const RkStop *stop)
{
    const RkGpuOps *gpu = inferior->backend->gpu;
    if (!gpu) {
        return;
    }
    GpuState *state = state_of(inferior);
    forget_faults(state);
    rk_gpu_read_focus(inferior);
    bool has_signal =
        stop->signal && gpu->fault_signal && g_str_has_prefix(stop->signal, gpu->fault_signal);
    if (gpu->read_fault && (has_signal || stop->reason == RK_STOP_GPU_FAULT)) {
        state->exception =
            has_signal ? g_ascii_strtoull(stop->signal + strlen(gpu->fault_signal), NULL, 10) : 0;
        set_fault(&state->stop_fault, read_fault(inferior));
        set_fault(&state->focus_fault, g_rc_box_acquire(state->stop_fault));
    }
}

const RkGpuFault *rk_gpu_fault_of_stop(const RkInferior *inferior, uint32_t *exception)
{
    *exception = state_of(inferior)->exception;
    return state_of(inferior)->stop_fault;
}

const RkGpuFault *rk_gpu_fault_in_focus(const RkInferior *inferior)
{
    return state_of(inferior)->focus_fault;
}

bool rk_gpu_focus_is_at_fault(const RkInferior *inferior)
{
    const RkGpuFault *fault = rk_gpu_fault_in_focus(inferior);
    return fault && fault->n_threads;
}

// Only the first complaint counts, since a debugger follows its reason with a general refusal.
void rk_gpu_take_warning(const RkInferior *inferior, const char *warning)
{
    const RkBackend *backend = inferior->backend;
    for (const RkGpuComplaint *complaint = backend->gpu ? backend->gpu->complaints : NULL;
         complaint && complaint->pattern && !rk_gpu_has_complained(inferior); complaint++) {
        if (g_regex_match_simple(complaint->pattern, warning, G_REGEX_RAW, 0)) {
            state_of(inferior)->has_complained = true;
            rk_inferior_notify(inferior, complaint->notice, backend->traits.program);
        }
    }
}

bool rk_gpu_has_complained(const RkInferior *inferior)
{
    return state_of(inferior)->has_complained;
}

static bool can_select_host(const RkInferior *inferior)
{
    const RkGpuOps *gpu = inferior->backend->gpu;
    return gpu && gpu->select_host && inferior->state == RK_STOPPED;
}

void rk_gpu_leave(RkInferior *inferior)
{
    if (can_select_host(inferior)) {
        inferior->backend->gpu->select_host(inferior);
    }
}

void rk_gpu_restore_focus(RkInferior *inferior)
{
    rk_gpu_leave(inferior);
    if (can_select_host(inferior) && rk_gpu_has_focus(inferior)) {
        inferior->backend->gpu->select(inferior, *rk_gpu_focus(inferior));
    }
}

void rk_gpu_mark_waves(RkInferior *inferior)
{
    const RkGpuOps *gpu = inferior->backend->gpu;
    if (gpu && gpu->mark_waves) {
        gpu->mark_waves(inferior);
    }
}

RkGpuAdvice rk_gpu_advise_on_stop(RkInferior *inferior, bool is_memory_fault)
{
    const RkGpuOps *gpu = inferior->backend->gpu;
    const RkGpuFault *fault = rk_gpu_fault_in_focus(inferior);
    if (fault && !fault->address && !fault->is_assertion) {
        return RK_GPU_ADVICE_UNPLACED_FAULT;
    }
    if (fault && !fault->n_threads) {
        return RK_GPU_ADVICE_WARP_ENDED;
    }
    if (!rk_gpu_has_focus(inferior)) {
        return RK_GPU_ADVICE_NONE;
    }
    if (is_memory_fault && gpu->reports_faults_late && gpu->reports_faults_late(inferior)) {
        return RK_GPU_ADVICE_IMPRECISE_FAULT;
    }
    return !inferior->place.line                                ? gpu->without_lines
           : rk_gpu_indices_are_unknown(rk_gpu_focus(inferior)) ? RK_GPU_ADVICE_UNKNOWN_INDICES
                                                                : RK_GPU_ADVICE_NONE;
}

RkGpuAdvice rk_gpu_advise_on_value(const RkInferior *inferior, const char *output)
{
    if (!rk_gpu_has_focus(inferior)) {
        return RK_GPU_ADVICE_NONE;
    }
    const RkGpuOps *gpu = inferior->backend->gpu;
    if (inferior->instance->has_cores && gpu->not_in_dump && strstr(output, gpu->not_in_dump)) {
        return RK_GPU_ADVICE_NOT_IN_DUMP;
    }
    RkMissingValue missing = inferior->backend->command->find_missing_value(output);
    return missing == RK_MISSING_LOCATION ? RK_GPU_ADVICE_VALUE_UNAVAILABLE
           : missing == RK_MISSING_SYMBOL ? gpu->without_variables
                                          : RK_GPU_ADVICE_NONE;
}
