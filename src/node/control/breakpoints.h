/* breakpoints.h: the job's breakpoints in this host's ranks. Lists are of RkInferior.
 *
 * A gdb's breakpoint is in all of its inferiors, and counts their hits together. So each rank has
 * an RkRankBreakpoint of its own, with its counts, and hits.h decides which hits stop it.
 * new_breakpoint.h adds breakpoints; this file changes and removes them. */
#pragma once

#include "node/backend/breakpoint_ops.h"
#include "node/backend/pool.h"
#include "node/control/rank_breakpoints.h"

/** Tests whether @inferior's rank has a breakpoint that its child processes could hit. */
bool rk_breakpoints_concern_children(const RkInferior *inferior);

/** Makes @inferior stop at the start of the user's program. Returns false if that has no symbol. */
bool rk_breakpoint_add_start(RkInferior *inferior);

/** Adds only errors to @answers. */
void rk_breakpoint_change(const GPtrArray *inferiors, const RkChangeBreakpoint *change,
                          RkAnswers *answers);

/** Takes the breakpoint @number out of @inferior's rank. Pointers to its breakpoints go stale. */
void rk_breakpoint_remove(RkInferior *inferior, uint32_t number);

/** Takes out all that breakpoints have put into @inferior, before it is released. */
void rk_breakpoints_remove_all(RkInferior *inferior);

/** Returns the status of a breakpoint that is as @spec says, and has no line or diagnostics. */
RkBreakpointStatus rk_breakpoint_status_of(const RkBreakpointSpec *spec, RkBreakpointState state);

/** Adds @status to @answers on behalf of @inferior; as an error if the breakpoint is refused. */
void rk_breakpoint_report(const RkInferior *inferior, const RkBreakpointStatus *status,
                          RkAnswers *answers);
