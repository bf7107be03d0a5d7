/* stopper.h: takes one traced thread from one stop to the next, with no user code run between.
 *
 * No stop is collected here, so the kernel still delivers its signal if the tracer dies. */
#pragma once

#include "common/rank_interface/signal_set.h"
#include "node/target/ptrace_stop.h"

#include <sys/types.h>

typedef struct {
    pid_t pid, tid;
    int64_t deadline_us;
    uint64_t deferred_signals; /* Those that came on the way, until they are sent again. */
} RkStopper;

/** Makes the ptrace system call directly. Inside gdb, ptrace() is our own replacement. */
bool rk_ptrace(int request, pid_t tid, uint64_t address, void *data);

/** Turns the hardware watchpoints and breakpoints of a stopped thread off. */
void rk_clear_debug_registers(pid_t tid);

/** Returns the code of the thread's next stop, as in si_status; or 0 if it ends or is too late. */
int rk_stopper_await(const RkStopper *stopper);

/** Resumes the stopped thread by @request until it stops with @code. */
bool rk_stopper_run_to(RkStopper *stopper, int request, int code);

/** Sends the thread the signal @number, with @mark in si_errno. */
bool rk_stopper_send(const RkStopper *stopper, int number, int mark);

/** Brings the thread to a signal-delivery-stop of SIGSTOP, from another stop or a system call. */
bool rk_stopper_stop(RkStopper *stopper, bool is_stopped);

/** Sends the deferred signals again. */
void rk_stopper_finish(RkStopper *stopper);
