/* displaced_step.h: records in the area how to end each of gdb's displaced steps.
 *
 * To pass a breakpoint while other threads run, gdb copies its instruction to the program's entry
 * point, and single-steps the thread there. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/**
 * Call this before the thread is single-stepped from @registers. If that is a displaced step, it
 * returns the signals to block meanwhile, since their handlers would return to the copy; else 0.
 */
uint64_t rk_displaced_step_begin(RkGdbTracee *tracee, const struct user_regs_struct *registers);

/** Moves the checkpoint of a new stop back to the original code. Returns false if it is there. */
bool rk_displaced_step_undo(RkGdbTracee *tracee);

/** Frees the thread's record, if it has one. */
void rk_displaced_step_forget(RkGdbTracee *tracee);
