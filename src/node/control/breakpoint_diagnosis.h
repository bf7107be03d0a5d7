/* breakpoint_diagnosis.h: finds where a breakpoint is, and why it cannot be hit or was not. The
 * diagnostics are those of `rankle doctor`. What answers no request goes to the pool's log. */
#pragma once

#include "node/control/breakpoints.h"

/** Answers with the status of @inferior's new breakpoint @number. Returns false if it is refused.
 */
bool rk_diagnose_new_breakpoint(RkInferior *inferior, uint32_t number, RkAnswers *answers);

/** Logs the breakpoints whose status has changed with @inferior's libraries, or with an exec. */
void rk_diagnose_after_load(RkInferior *inferior, bool is_new_program);

/** Logs an RkBreakpointNeverHit for each breakpoint that @inferior has ended without hitting. */
void rk_diagnose_after_exit(RkInferior *inferior);
