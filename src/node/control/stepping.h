/* stepping.h: runs each inferior's step machine (step_machine.h). It turns requests and stops into
 * the machine's events, and carries out its actions. */
#pragma once

#include "node/backend/run_ops.h"
#include "node/control/stop_decision.h"

/**
 * Begins @request in the stopped @inferior, and returns the order that the caller must give to the
 * back end. If that fails, the caller calls rk_stepping_end().
 */
RkResumeOrder rk_stepping_begin(RkInferior *inferior, const RkResume *request);

/** Forgets the step and the halt of @inferior, which counts as stopped. */
void rk_stepping_end(RkInferior *inferior);

/**
 * Interrupts @inferior, if it runs, so that it stops with @reason. With @keeps_thread, the selected
 * thread is shown even if it makes no step.
 */
void rk_stepping_halt(RkInferior *inferior, RkStopReason reason, bool keeps_thread);

/** The same with RK_STOP_ABORT, in the selected thread. */
void rk_stepping_halt_for_abort(RkInferior *inferior, RkAbortCause cause);

/** Tests whether the selected thread is making a step. */
bool rk_stepping_has_step(const RkInferior *inferior);

/** Tests whether @inferior has been interrupted, so that its next stop is to be reported. */
bool rk_stepping_is_halting(const RkInferior *inferior);

/** Tests whether the step is so young that the other threads have not been resumed. */
bool rk_stepping_holds_others(const RkInferior *inferior);

/** Notices that a running @inferior was resumed by other means than rk_stepping_begin(). */
void rk_stepping_notice_resumption(RkInferior *inferior);

/** Returns when the threads besides the selected one are to be resumed, or INT64_MAX. */
int64_t rk_stepping_others_due_us(const RkInferior *inferior);

/** Resumes those threads, if that is due. */
void rk_stepping_resume_others(RkInferior *inferior);

/* Each of these takes a stop of @thread. It resumes the thread, or fills in @decision. */

/** A stop that is of no concern to the user, such as a breakpoint whose condition is false. */
void rk_stepping_take_unwanted_stop(RkInferior *inferior, int thread, const RkStopEvent *event,
                                    RkStopDecision *decision);

/** The end of a step that the debugger was given. */
void rk_stepping_take_end_of_step(RkInferior *inferior, int thread, const RkStopEvent *event,
                                  RkStopDecision *decision);

/**
 * A report of Python's hook: that its step @has_arrived, in the frame that the caller has selected;
 * or that it @is_at_extension, about to call the native function that `step` has named; or neither.
 */
void rk_stepping_take_python_report(RkInferior *inferior, int thread, bool has_arrived,
                                    bool is_at_extension, RkStopDecision *decision);
