/* trampoline_stop.h: keeps gdb from seeing a thread in the middle of a trampoline.
 *
 * A thread that stops in a filter, or inside the copy of an instruction, is single-stepped on until
 * it stands for a whole instruction of the original code. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/**
 * Call this first at a stop for a signal, with its code and siginfo in @tracee, which may change.
 * Returns false if the filter itself has caused the stop, and the thread is to be resumed.
 */
bool rk_trampoline_stop_settle(RkGdbTracee *tracee);

/** Has a single step execute the instruction that gdb sees, and not a jump that lies over it. */
void rk_trampoline_stop_prepare_step(const RkGdbTracee *tracee);
