/* smart_step.h: searches for the user's code, with as many of the debugger's steps as that takes.
 *
 * At each stop, the frames inside the one where the step began are given their roles
 * (runtimes/step_roles.h), from the outside in. The first that does not merely pass a call on
 * decides what is done next. What returns an RkStepEventKind tells the step machine the outcome. */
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

/** Sets a breakpoint in the function at @address, which Python is about to call. */
RkStepEventKind rk_smart_step_enter(RkInferior *inferior, uint64_t address);

/** Tests whether a step that began in Python has hit an extension's entry with @event. */
bool rk_smart_step_is_at_extension(const RkInferior *inferior, const RkStopEvent *event);

/** Moves what the search has to say about its end into the empty @remark. */
void rk_smart_step_take_remark(RkInferior *inferior, RkStepRemark *remark);

/** Forgets the search, but leaves the extensions' breakpoints for the next one. */
void rk_smart_step_forget(RkInferior *inferior);

/** Forgets the search, and takes those breakpoints out. */
void rk_smart_step_end(RkInferior *inferior);
