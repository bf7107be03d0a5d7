/* step_loops.h: lets a step run at full speed through a loop that lies within one line.
 *
 * The debugger goes through a line an instruction at a time, some thousands in a second. A step
 * that is seen to do much of that is interrupted, and then runs to the line's exits (line_exits.h).
 * All other steps cost nothing more. */
#pragma once

#include "node/control/line_exits.h"

/** Begins to watch the step that the selected thread is about to make. */
void rk_step_loops_begin(RkInferior *inferior);

/** Ends that, and takes the exits' breakpoints out. */
void rk_step_loops_end(RkInferior *inferior);

/** Returns when rk_step_loops_check() is due, or INT64_MAX. */
int64_t rk_step_loops_due_us(const RkInferior *inferior);

/** Interrupts the running @inferior if its step seems to be in such a loop. */
void rk_step_loops_check(RkInferior *inferior);

/** Tests whether it has done that. */
bool rk_step_loops_is_seen(const RkInferior *inferior);

/**
 * If a loop has been seen, and the selected thread's @pc is in @lines, resumes the thread until it
 * leaves those. Returns whether it has done so.
 */
bool rk_step_loops_run(RkInferior *inferior, uint64_t pc, const RkLineRange *lines);

/** Call this at each stop of the selected thread. Returns whether that ends such a run. */
bool rk_step_loops_take_stop(RkInferior *inferior);
