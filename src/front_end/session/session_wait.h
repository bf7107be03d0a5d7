/* session_wait.h: waits for the session to change, in ways that the user can interrupt. */
#pragma once

#include "front_end/session/session.h"

/**
 * Waits until anything in the session changes, until @deadline_us, or until the task is cancelled.
 * It also returns every 100 ms, so that the caller's loop can check timers of its own.
 */
void rk_session_wait(RkSession *session, int64_t deadline_us);

/** The same, but also until @fd is readable. Returns whether it is. */
bool rk_session_wait_for_fd(RkSession *session, int fd, int64_t deadline_us);

/**
 * Calls @run in a task, and waits for it. A moment after the user interrupts, or the session is
 * over, that task is cancelled. Returns false if it was.
 */
bool rk_session_run_interruptibly(RkSession *session, RkTaskFunc run, void *data);
