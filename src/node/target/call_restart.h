/* call_restart.h: restarts the system calls that a tracer's stops interrupt.
 *
 * A call is restarted with its arguments unchanged, so that nothing is left to undo if the tracer
 * dies. It would then wait for its whole timeout again. So the tracer follows that one call with
 * PTRACE_SYSCALL, and at the first deadline interrupts it and gives it the result of a timeout.
 * A call that was partly done is continued instead; see partial_transfer.h. */
#pragma once

#include "node/target/ptrace_stop.h"

#include <glib.h>

/** Restarts the call that @stop has interrupted, if any, in the thread @tid of @pid. It waits for
 * its whole timeout again. */
void rk_call_restart(pid_t pid, pid_t tid, int stop);

/** The deadlines of restarted calls. */
typedef struct RkCallDeadlines RkCallDeadlines;

RkCallDeadlines *rk_call_deadlines_new(void);
void rk_call_deadlines_free(RkCallDeadlines *deadlines);

/**
 * Notes which of the threads @tids (pid_t) sleep in a call that a stop would interrupt. The kernel
 * does not say when a call began, so its timeout counts from when it was first seen, here or at a
 * stop. It then ends late by up to the time between two samples, and never early. Threads that are
 * not listed are forgotten.
 */
void rk_call_deadlines_sample(RkCallDeadlines *deadlines, const GArray *tids);

/**
 * Restarts or ends the call that @stop has interrupted, if any, in the thread @tid of @pid. Call it
 * at every stop, except for a signal that is handled or fatal. @detour_code is as for
 * rk_detour_begin().
 *
 * Returns: whether the thread must be resumed with PTRACE_SYSCALL.
 */
bool rk_call_deadlines_restart(RkCallDeadlines *deadlines, pid_t pid, pid_t tid, int stop,
                               uint64_t detour_code);

/** At the stop for a signal that is handled or fatal: lets it interrupt the call as it would
 * untraced. */
void rk_call_deadlines_interrupt(RkCallDeadlines *deadlines, pid_t tid);

/** Before @tid is detached at @stop: restarts its interrupted call with the time that is left. */
void rk_call_deadlines_detach(RkCallDeadlines *deadlines, pid_t pid, pid_t tid, int stop,
                              uint64_t detour_code);

/**
 * Prepares for the tracer's end. It interrupts the calls that have a deadline, and from now on they
 * are restarted with the time that is left. Returns true once no call needs to be followed.
 */
bool rk_call_deadlines_release(RkCallDeadlines *deadlines);

/** Returns how much later the call of @tid would end if the tracer stopped following it now. */
int64_t rk_call_deadlines_waited_us(const RkCallDeadlines *deadlines, pid_t tid);

/** Tests whether the stopped thread @tid is on a transfer's detour, and so should stay traced. */
bool rk_call_deadlines_needs_tracer(const RkCallDeadlines *deadlines, pid_t tid);

void rk_call_deadlines_forget(RkCallDeadlines *deadlines, pid_t tid);

/** Interrupts the threads whose deadline has come. Returns the next one, or INT64_MAX. */
int64_t rk_call_deadlines_enforce(RkCallDeadlines *deadlines);
