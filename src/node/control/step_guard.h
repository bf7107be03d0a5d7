/* step_guard.h: keeps filters from hiding the breakpoints that gdb sets for a step.
 *
 * gdb writes one int3 for all its breakpoints at an address, so a filter cannot tell when one of
 * those is at its site too. It therefore passes no hit in the frames where a step may end. */
#pragma once

#include "node/backend/run_ops.h"

/** Call this before the first @order of a run, or of a step that perhaps @enters_calls. */
void rk_step_guard_begin(const RkResumeOrder *order, bool enters_calls);

/** Call this before a command of which it is not known how it may resume the stopped @inferior. */
void rk_step_guard_expect_anything(RkInferior *inferior);

/**
 * Tests whether the selected thread, which has stopped at @address, is where an until or an advance
 * was to take it. gdb does not say so if one of the user's breakpoints is there too.
 */
bool rk_step_guard_has_arrived(RkInferior *inferior, uint64_t address);
