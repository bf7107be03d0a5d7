/* run_control.h: sets inferiors going, and stops them. Lists are of RkInferior. */
#pragma once

#include "node/gdb/gdb_pool.h"

/**
 * Resumes stopped @inferiors. @how is "continue", "next", "step", "nexti", "stepi", "finish",
 * "until" or "advance", and @argument is what gdb takes for it. Those that cannot go say why.
 */
void rk_run_control_resume(const GPtrArray *inferiors, const char *how, const char *argument,
                           RkAnswers *answers);

/** Asks gdb to stop all threads of @inferior. The call goes into @batch, which may be NULL. */
void rk_run_control_interrupt(RkInferior *inferior, RkMiBatch *batch);

/** Asks @inferior to stop for @reason, if it runs. */
void rk_run_control_halt(RkInferior *inferior, const char *reason);

/** Stops all threads of @inferiors, and waits a few seconds for that. Nobody is told. */
void rk_run_control_pause(RkGdbPool *pool, const GPtrArray *inferiors);

/** Lets @thread go on with what it did before a stop that is of no concern to the user. */
void rk_run_control_carry_on(RkInferior *inferior, int thread);

/**
 * Takes the selected thread on towards the end of the step that another stop has broken off.
 * Returns false if it has left that step's line already.
 */
bool rk_run_control_recover(RkInferior *inferior);

/** Begins the next of several steps, from the selected frame. Returns false if none is left. */
bool rk_run_control_repeat(RkInferior *inferior);

/**
 * Resumes the selected thread by gdb's command @how in the frame @level, and returns whether gdb
 * has taken that. "cross" is a step through code without lines.
 */
bool rk_run_control_try(RkInferior *inferior, size_t level, const char *how, const char *argument);

/** Lets @inferiors go on by themselves. Those that cannot say why. */
void rk_run_control_release(RkGdbPool *pool, const GPtrArray *inferiors, RkAnswers *answers);
