/* gpu_faults.h: the place of a kernel's fault, which may lie well before the debugger's frames. */
#pragma once

#include "node/backend/gpu_ops.h"

/** Appends to @frames those of a kernel's @stack, outermost first, down to the one at @index. */
void rk_gpu_append_frames(const RkNativeStack *stack, size_t index, GArray *frames);

/** Returns the RkFrames at the instruction that has raised @fault, with its callers if known. */
GArray *rk_gpu_fault_frames(const RkGpuFault *fault);

/**
 * Sets @place to that of the selected thread's fault, without the source. Returns false if there is
 * none, or if the thread has stopped there.
 */
bool rk_gpu_find_fault(const RkInferior *inferior, RkPlace *place);

/**
 * If there is such a fault, changes the selected frame's @place to the fault's, and returns true.
 * Then sets @warp_place to a copy of the old one, unless the warp has ended. Leaves a frame alone
 * that the user has moved to.
 */
bool rk_gpu_move_to_fault(const RkInferior *inferior, RkPlace *place, RkPlace **warp_place);
