/* new_breakpoint.h: sets a breakpoint in ranks, in compiled code or in Python. */
#pragma once

#include "node/control/breakpoints.h"

/** Each of @inferiors answers as RkAddBreakpoint says. Those that fail do not keep the breakpoint.
 */
void rk_breakpoint_add(const GPtrArray *inferiors, const RkBreakpointSpec *spec,
                       RkAnswers *answers);
