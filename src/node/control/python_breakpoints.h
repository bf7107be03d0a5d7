/* python_breakpoints.h: breakpoints in Python files. The hook tests their conditions, and their
 * RkBreakpointUse has no number in gdb. */
#pragma once

#include "node/control/breakpoints.h"

bool rk_breakpoint_is_in_python(const json_t *description);

void rk_python_add_breakpoint(const GPtrArray *inferiors, const json_t *description,
                              RkAnswers *answers);

/** Tells the hooks of @inferior and its workers what its breakpoints are now. */
bool rk_python_send_orders(RkInferior *inferior);

/** Adds to @answers what the hook's @report says of where breakpoints are. */
void rk_python_take_placements(RkInferior *inferior, const json_t *report, RkAnswers *answers);

/** Returns why @use was never hit, to follow "was never hit: ". */
const char *rk_python_explain_silence(const RkInferior *inferior, const RkBreakpointUse *use);
