#include "node/backend/gpu.h"

#include "node/backend/inferior.h"

#include <string.h>

RkGpuFocus rk_gpu_focus(const RkInferior *inferior)
{
    return (RkGpuFocus){inferior->gpu.block, inferior->gpu.thread};
}

void rk_gpu_read_focus(RkInferior *inferior)
{
    const RkGpuOps *gpu = inferior->backend->gpu;
    RkGpuFocus focus = gpu ? gpu->read_focus(inferior) : (RkGpuFocus){0};
    inferior->gpu.block = focus.block;
    inferior->gpu.thread = focus.thread;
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
    if (can_select_host(inferior) && inferior->gpu.block) {
        inferior->backend->gpu->select(inferior, rk_gpu_focus(inferior));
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
    if (!inferior->gpu.block) {
        return RK_GPU_ADVICE_NONE;
    }
    if (is_memory_fault && gpu->reports_faults_late && gpu->reports_faults_late(inferior)) {
        return RK_GPU_ADVICE_IMPRECISE_FAULT;
    }
    return inferior->place.line ? RK_GPU_ADVICE_NONE : gpu->without_lines;
}

RkGpuAdvice rk_gpu_advise_on_value(const RkInferior *inferior, const char *output)
{
    if (!inferior->gpu.block) {
        return RK_GPU_ADVICE_NONE;
    }
    if (inferior->instance->has_cores && strstr(output, "CUDBG_ERROR")) {
        return RK_GPU_ADVICE_NOT_IN_DUMP;
    }
    if (strstr(output, "<optimized out>") || strstr(output, "<unavailable>")) {
        return RK_GPU_ADVICE_VALUE_UNAVAILABLE;
    }
    // These are gdb's own words.
    return g_str_has_prefix(output, "No symbol") || g_str_has_prefix(output, "No locals")
               ? inferior->backend->gpu->without_variables
               : RK_GPU_ADVICE_NONE;
}
