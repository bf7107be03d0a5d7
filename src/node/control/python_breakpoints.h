/* python_breakpoints.h: what the hook in a rank's Python reports of where its breakpoints are. */
#pragma once

#include "node/control/breakpoints.h"
#include "node/control/python_orders.h"

/**
 * Adds an RkBreakpointStatus to @answers for each breakpoint that the hook's @report has placed or
 * found pending. Removes those that it has refused. They are updates if @answers is the pool's log.
 */
void rk_python_take_placements(RkInferior *inferior, const json_t *report, RkAnswers *answers);
