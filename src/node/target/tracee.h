/* tracee.h: one process that the tracer follows: how each of its stopped threads goes on, and which
 * of its threads are traced at all. Only the tracer uses this.
 *
 * A thread is detached if it takes signals beyond the process's budget of stops, and its new
 * threads are not traced if it creates too many. Every few seconds all are seized again. */
#pragma once

#include "node/target/call_restart.h"
#include "node/target/fallback_link.h"
#include "node/target/stop_budget.h"

typedef struct {
    pid_t pid;
    uint64_t fallback;          /* The address of its RkFallback, or 0. */
    RkCallDeadlines *deadlines; /* Not owned. */
    RkStopBudget budget;        /* Once that was exceeded, some threads may be untraced. */
    int64_t seize_at_us;        /* When to look for such threads, or 0. */
    int exit_fd;                /* See exit_watch.h; -1 until the budget was exceeded. */
    int proc_fd;                /* Its folder in /proc, or -1; see rk_tracer_follows_untraced(). */
    uint64_t n_ended;           /* Threads that have ended, and that no new one has replaced. */
    unsigned backlog;  /* Rises while signals come faster than threads on detours are resumed. */
    GHashTable *plans; /* What to do with a thread at its next RK_STOP_INTERRUPT. */
} RkTracee;

/** What a signal does to a process. */
typedef enum {
    RK_SIGNAL_UNHANDLED, /* It is ignored, or stops or continues the process. */
    RK_SIGNAL_HANDLED,
    RK_SIGNAL_FATAL,
} RkSignalEffect;

/** @status is a thread's, from /proc. A fallback handler counts as a handler. */
RkSignalEffect rk_signal_find_effect(const char *status, int signal);

RkTracee *rk_tracee_new(pid_t pid, RkCallDeadlines *deadlines);
void rk_tracee_free(RkTracee *tracee);

/** Traces all threads, without stopping any. Returns whether there was one that was not traced. */
bool rk_tracee_seize(RkTracee *tracee);

/**
 * Traces those of the threads @tids (pid_t) that block SIGSEGV. A fault in one of them ends the
 * process without running any handler, so the fallback cannot report it.
 */
void rk_tracee_seize_unprotected(RkTracee *tracee, const GArray *tids);

/** Traces all threads of a process that may be about to end, and resets its budget. */
void rk_tracee_recall(RkTracee *tracee);

/** Lets @tid go on from @stop. @effect is that of the signal that it is about to take, if any. */
void rk_tracee_resume(RkTracee *tracee, pid_t tid, int stop, RkSignalEffect effect);

/** Asks @tid to stop. A thread that was not traced is detached again as it resumes. */
bool rk_tracee_interrupt(RkTracee *tracee, pid_t tid);
