/* attaching.h: what happens to an inferior once its debugger has attached to it. It stops where it
 * is, or a launched rank runs to the start of its program. */
#pragma once

#include "node/backend/pool.h"
#include "node/control/stop_decision.h"

/**
 * Notes that the new @inferior is a launched rank, which is to run to its start. @python_hook is
 * the address that it has announced, or 0.
 */
void rk_attaching_set_launched(RkInferior *inferior, uint64_t python_hook);

/**
 * Sets the @reason with which the new @inferior stops, which is otherwise RK_STOP_ATTACH. @tid is
 * 0, or the thread to show of a rank that a run has handed over stopped.
 */
void rk_attaching_set_reason(RkInferior *inferior, const RkStop *reason, pid_t tid);

/** Tests whether @inferior is still RK_ATTACHING, although the attach has succeeded or failed. */
bool rk_attaching_is_over(const RkInferior *inferior);

/** Makes such an inferior lost or running, or else fills in @decision. */
void rk_attaching_decide(RkInferior *inferior, RkStopDecision *decision);

/** Lets go of what has held the process meanwhile. Call it once that decision is acted on. */
void rk_attaching_end(RkInferior *inferior);

/** Prepares the program that a running @inferior has executed, which has announced @python_hook. */
void rk_attaching_take_new_program(RkInferior *inferior, uint64_t python_hook);

/** Returns whether @inferior was still to reach the start of its program, and notes that it has. */
bool rk_attaching_reach_start(RkInferior *inferior);
