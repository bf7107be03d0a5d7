/* gpu.h: an inferior's GPU focus. These do nothing unless its back end debugs GPUs. */
#pragma once

#include "node/backend/gpu_ops.h"

/** Returns the selected thread's indices as they were last read. */
const RkGpuIndices *rk_gpu_focus(const RkInferior *inferior);

/** Tests whether the selected thread was a kernel's when the focus was last read. */
bool rk_gpu_has_focus(const RkInferior *inferior);

/** Asks whether the selected thread is a kernel's, and which. */
void rk_gpu_read_focus(RkInferior *inferior);

/** Reads the focus after a @stop, and the kernel's fault if the stop is for one. */
void rk_gpu_read_stop(RkInferior *inferior, const RkStop *stop);

/**
 * Returns the fault for which @inferior has last stopped, or NULL. Sets @exception to its number,
 * which is 0 in a dump.
 */
const RkGpuFault *rk_gpu_fault_of_stop(const RkInferior *inferior, uint32_t *exception);

/** Tests whether the selected thread is a kernel's, and at fault. */
bool rk_gpu_focus_is_at_fault(const RkInferior *inferior);

/** Returns the selected thread's fault, or one whose threads have ended; or NULL. */
const RkGpuFault *rk_gpu_fault_in_focus(const RkInferior *inferior);

/** Logs a notice if the debugger's @warning says that it cannot debug the kernels. */
void rk_gpu_take_warning(const RkInferior *inferior, const char *warning);

/** Tests whether there has been such a warning. */
bool rk_gpu_has_complained(const RkInferior *inferior);

/** Makes commands reach the host's threads, until rk_gpu_restore_focus(). */
void rk_gpu_leave(RkInferior *inferior);
void rk_gpu_restore_focus(RkInferior *inferior);

/** Marks those of its threads that are a GPU's. */
void rk_gpu_mark_waves(RkInferior *inferior);

/** Returns what the user should know about the stop in the selected frame. */
RkGpuAdvice rk_gpu_advise_on_stop(RkInferior *inferior, bool is_memory_fault);

/** Returns why the debugger's @output, from a command in the selected frame, lacks a value. */
RkGpuAdvice rk_gpu_advise_on_value(const RkInferior *inferior, const char *output);
