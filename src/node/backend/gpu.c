#include "node/backend/gpu.h"

#include "node/backend/command_ops.h"
#include "node/backend/inferior.h"

#include <string.h>

static RkGpuIndices *focus_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(RkGpuIndices)};
    return rk_inferior_part(inferior, &part);
}

const RkGpuIndices *rk_gpu_focus(const RkInferior *inferior)
{
    return focus_of(inferior);
}

bool rk_gpu_has_focus(const RkInferior *inferior)
{
    return *focus_of(inferior)->block.text;
}

void rk_gpu_read_focus(RkInferior *inferior)
{
    const RkGpuOps *gpu = inferior->backend->gpu;
    if (gpu) {
        RkGpuIndices focus = gpu->read_focus(inferior);
        *focus_of(inferior) = focus;
    }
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
        inferior->backend->gpu->select(inferior, *focus_of(inferior));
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
    if (!rk_gpu_has_focus(inferior)) {
        return RK_GPU_ADVICE_NONE;
    }
    if (is_memory_fault && gpu->reports_faults_late && gpu->reports_faults_late(inferior)) {
        return RK_GPU_ADVICE_IMPRECISE_FAULT;
    }
    return inferior->place.line ? RK_GPU_ADVICE_NONE : gpu->without_lines;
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
