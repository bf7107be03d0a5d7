/* float_traps.h: stops a thread at the instruction that makes a NaN or an infinity.
 *
 * The exceptions are unmasked whenever a thread is resumed, and masked again at each of its stops.
 * So gdb, a core file and a child that is detached from all have the program's own masks. A trap
 * leaves its instruction undone. That is then single-stepped with the exceptions masked, which
 * gives the result and the flags that the program would have had. gdb is shown a SIGFPE only if the
 * instruction has a faulty lane (float_fault.h), and the program never gets that signal. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** Carries out the RkFloatOrder in @bytes for @process, which may be NULL. Returns false if it
 * cannot. */
bool rk_float_traps_serve(const RkTracees *tracees, RkTracedProcess *process, const void *bytes,
                          size_t size);

/** Serves a read at @address of the port. Returns false if there is no such fault. */
bool rk_float_traps_read(const RkTracees *tracees, uint64_t address, void *bytes, size_t size);

/** Tests for the end of a single step that gdb has not asked for, and must not see. */
bool rk_float_traps_end_step(RkGdbTracee *tracee);

/**
 * Call this at a stop for a signal, before its checkpoint is made. Returns false for a trap that
 * gdb must not see. The thread is then to be resumed.
 */
bool rk_float_traps_take_signal(RkGdbTracee *tracee);

/** Call this last at each stop that gdb sees. */
void rk_float_traps_take_stop(RkGdbTracee *tracee);

/** Call this first when gdb resumes or detaches with the signal @number. Returns that, or 0. */
int rk_float_traps_choose_signal(RkGdbTracee *tracee, int number);

/** Sets the masks with which the thread is to run, and whether it must make a single step first. */
void rk_float_traps_prepare(RkGdbTracee *tracee, int number);
