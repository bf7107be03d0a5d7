/* restart.h: restarts the system calls that a stop would end with EINTR
 * (node/target/interrupted_call.h).
 *
 * The kernel restarts a call with its whole timeout, so frequent stops would put its end off for
 * ever. Where it is safe, the timeout argument is changed to the time that is left. Otherwise the
 * call is followed with PTRACE_SYSCALL, and ended at its deadline; gdb sees none of those stops. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** Call this at each stop for a signal, before anything reads the registers. */
void rk_restart_take_stop(RkGdbTracee *tracee);

/** Has the call of a detour that was just begun end at its timeout, counted from @started_us. */
void rk_restart_follow_detour(RkGdbTracee *tracee, int64_t started_us);

/** Call this at each syscall-stop. */
void rk_restart_take_syscall_stop(RkGdbTracee *tracee);

/** Call this before the thread is resumed or detached. Returns whether it must be followed. */
bool rk_restart_prepare(RkGdbTracee *tracee);

/** Resumes the thread for gdb's last request, with the signal @number. */
bool rk_restart_resume(RkGdbTracee *tracee, int number);

/** Has gdb call waitpid() when rk_restart_tick() is next due. */
void rk_restart_schedule(RkTracees *tracees);

/** Ends the followed calls whose time is up, and looks for new calls. */
void rk_restart_tick(RkTracees *tracees);
