/* breakpoint_threads.h: breakpoints that count only the hits of some threads.
 *
 * The debugger is not told of the threads, since its breakpoints span ranks and it refuses a thread
 * that does not exist yet. The threads are those of the rank's own process, and never a worker's.
 */
#pragma once

#include "common/protocol/breakpoint_messages.h"
#include "node/backend/backend.h"
#include "node/conditions/formula.h"

/** Tests whether a hit of the stopped @thread counts for @spec. */
bool rk_breakpoint_is_for_thread(RkInferior *inferior, int thread, const RkBreakpointSpec *spec);

/**
 * Returns a formula that is @condition in the threads of @spec, and false in the others. It is
 * undecided in a thread of which that is not known yet. @thread is any stopped one, or 0 if the
 * formula will not be run. Sets @reason if some threads will always trap.
 */
const RkFormula *rk_breakpoint_threads_compile(RkInferior *inferior, int thread,
                                               const RkBreakpointSpec *spec, RkFormulas *formulas,
                                               const RkFormula *condition, RkTrapReason *reason);

/** Returns true, once, if such a formula is undecided in @thread because that has begun later. */
bool rk_breakpoint_threads_take_outdated(RkInferior *inferior, int thread);
