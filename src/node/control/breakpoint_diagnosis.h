/* breakpoint_diagnosis.h: says why a breakpoint cannot be hit, or was not, and what cures that. The
 * causes are those of `rankle doctor`. What is not an answer goes to the crew's log. */
#pragma once

#include "node/control/breakpoints.h"

/** Answers with where the new @use is. Returns false if it is refused. */
bool rk_diagnose_new_breakpoint(RkInferior *inferior, const RkBreakpointUse *use,
                                RkAnswers *answers);

/** Looks at all breakpoints again, since @inferior's libraries or its whole program have changed.
 */
void rk_diagnose_after_load(RkInferior *inferior, bool is_new_program);

/** Explains each breakpoint that @inferior has ended without hitting. */
void rk_diagnose_after_exit(RkInferior *inferior);
