/* function_call.h: lets a function that gdb calls in a thread return, even if gdb is gone by then.
 *
 * gdb keeps the thread's registers to itself, and has the function return to a breakpoint on the
 * stack, which is a SIGSEGV without gdb. So the registers are saved in the area, and the function
 * returns to an int3 there. gdb is shown what it expects. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** Saves the thread's checkpoint with its vector registers, before gdb changes those. */
void rk_function_call_save(RkGdbTracee *tracee);

/** Call this before the thread resumes from @registers. It may begin a call, or have left some. */
void rk_function_call_take_resume(RkGdbTracee *tracee, const struct user_regs_struct *registers);

/**
 * If a call has returned or failed at this new stop, makes the state before the call the thread's
 * checkpoint, and returns true. The caller then holds the thread.
 */
bool rk_function_call_take_stop(RkGdbTracee *tracee);

/** Moves a thread that has returned into the area to where gdb expects it. */
void rk_function_call_show_return(const RkGdbTracee *tracee);

/**
 * Restores the registers of a thread whose call has returned or failed, if gdb has not done so.
 * Returns whether it did. gdb detaches without that when its input ends during a call.
 */
bool rk_function_call_end_for_gdb(RkGdbTracee *tracee);

/** Puts gdb's own return addresses into the @size @bytes that it has read at @address. */
void rk_function_call_show_stack(const RkTracedProcess *process, uint64_t address, uint8_t *bytes,
                                 size_t size);

/** Tests whether the processor would refuse a return address that differs from its own copy. */
bool rk_thread_has_shadow_stack(pid_t tid);

/** Tests whether a function that gdb has called in @process has yet to return. */
bool rk_function_call_is_running(const RkTracedProcess *process);
