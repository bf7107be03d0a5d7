/* context.h: reads the instruction and the registers of the code that a signal has interrupted. */
#pragma once

#include "common/rank_interface/float_fault.h"

#include <signal.h>

void rk_context_read_code(const ucontext_t *context, uint8_t code[RK_FLOAT_CODE_BYTES]);

/** Leaves out gs_base, which takes a system call. */
void rk_context_read_state(const ucontext_t *context, RkFloatState *state);
