/* smart_step.h: searches for the user's code, with as many of the debugger's steps as that takes.
 *
 * gdb's own step finds what the line calls itself. A function that is not the user's (own_code.h)
 * is run to its end, with traps at all entries into the user's code (step_traps.h), so that nothing
 * need be known of the dispatchers in between. A step from Python has only those traps. What
 * returns an RkStepEventKind tells the step machine the outcome. */
#pragma once

#include "node/backend/stop_event.h"
#include "node/control/step_machine.h"
#include "node/control/stop_decision.h"
#include "node/symbols/statement.h"

/**
 * Prepares for `step NAME` from the selected frame, which the caller then resumes. @name may be
 * NULL, and must last as long as the step.
 */
void rk_smart_step_begin(RkInferior *inferior, const char *name);

/**
 * The same for a step that Python's hook makes. With @enters, it may enter an extension. Returns
 * the statement where it begins.
 */
const RkStatement *rk_smart_step_begin_in_python(RkInferior *inferior, bool enters,
                                                 const char *name);

/**
 * Takes the selected thread on after it has stopped with @event, in the step machine's @state. If
 * the search is over instead, fills in the frame and the remark of @decision.
 */
RkStepEventKind rk_smart_step_search(RkInferior *inferior, RkStepState state,
                                     const RkStopEvent *event, RkStopDecision *decision);

/**
 * Takes the selected thread on from @frame, where one of the debugger's steps has ended, if that is
 * glue and the user's code is further out. Otherwise the step has arrived.
 */
RkStepEventKind rk_smart_step_leave_glue(RkInferior *inferior, const RkNativeFrame *frame);
