/* reversing.h: runs a replay backwards. It takes the place of stepping.h for that.
 *
 * gdb makes the steps. Leaving a function backwards is done here, by a breakpoint at the call that
 * made the frame: gdb's own way stops in the wrong frame of a recursion, and needs the function's
 * symbol. A step back that ends outside the user's code leaves that, and goes on. */
#pragma once

#include "node/backend/run_ops.h"
#include "node/control/stop_decision.h"

/** Returns whether the stopped @inferior cannot go backwards by @verb, and then sets @refusal. */
bool rk_reversing_find_refusal(const RkInferior *inferior, RkResumeVerb verb,
                               RkRunRefusal *refusal);

/** Like rk_stepping_begin(), with rk_reversing_end(). */
RkResumeOrder rk_reversing_begin(RkInferior *inferior, const RkResume *request);
void rk_reversing_end(RkInferior *inferior);

bool rk_reversing_is_under_way(const RkInferior *inferior);

/**
 * Takes an @event that is no stop at one of the user's breakpoints. Either resumes @inferior, or
 * returns true and sets @stop.
 */
bool rk_reversing_take_stop(RkInferior *inferior, const RkStopEvent *event, RkStop *stop);

/** Tells a replay's stub that @inferior has reached the start of its program. */
void rk_reversing_take_start(RkInferior *inferior);
