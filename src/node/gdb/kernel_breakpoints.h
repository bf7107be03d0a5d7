/* kernel_breakpoints.h: which breakpoints a vendor's gdb has ever placed in a GPU's code.
 *
 * That must be noted as it happens, since a breakpoint is pending again once its kernel is
 * unloaded, as at the program's exit. */
#pragma once

#include "node/backend/inferior.h"

#include <jansson.h>

/** Takes gdb's latest @description of a breakpoint. Does nothing under a plain gdb. */
void rk_kernel_breakpoints_note(const RkInferior *inferior, const json_t *description);

/** Tests whether the breakpoint with gdb's @number is one of them. */
bool rk_kernel_breakpoints_have(const RkInferior *inferior, int number);
