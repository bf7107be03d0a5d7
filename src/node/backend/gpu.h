/* gpu.h: an inferior's GPU focus. These do nothing unless its back end debugs GPUs. */
#pragma once

#include "node/backend/gpu_ops.h"

/** Returns the selected thread's indices as they were last read. */
const RkGpuIndices *rk_gpu_focus(const RkInferior *inferior);

/** Tests whether the selected thread was a kernel's when the focus was last read. */
bool rk_gpu_has_focus(const RkInferior *inferior);

/** Asks whether the selected thread is a kernel's, and which. */
void rk_gpu_read_focus(RkInferior *inferior);

/** Makes commands reach the host's threads, until rk_gpu_restore_focus(). */
void rk_gpu_leave(RkInferior *inferior);
void rk_gpu_restore_focus(RkInferior *inferior);

/** Marks those of its threads that are a GPU's. */
void rk_gpu_mark_waves(RkInferior *inferior);

/** Returns what the user should know about the stop in the selected frame. */
RkGpuAdvice rk_gpu_advise_on_stop(RkInferior *inferior, bool is_memory_fault);

/** Returns why the debugger's @output, from a command in the selected frame, lacks a value. */
RkGpuAdvice rk_gpu_advise_on_value(const RkInferior *inferior, const char *output);
