/* tracer.h: follows processes for as long as they run, and stops them when they are about to end.
 *
 * No stop is ever collected, only looked at and resumed. So if the tracer is killed, each thread
 * runs on and still takes the signal that it had stopped for. One thread must make all calls, with
 * SIGCHLD blocked, and the tracer collects the process's own children as they end.
 *
 * The system calls that its stops interrupt are restarted (call_restart.h). Where stops come too
 * often, some threads go untraced (tracee.h). */
#pragma once

#include "common/rank_interface/fallback.h"
#include "node/target/ptrace_stop.h"
#include "node/target/snapshot.h"

typedef struct RkTracer RkTracer;

typedef enum {
    RK_TRACE_SIGNAL,  /* A thread is about to take a signal that it handles, or dies of. */
    RK_TRACE_EXITING, /* The process is ending, and can still be read. May come once per thread. */
    RK_TRACE_ENDED,   /* The process is gone. SIGKILL may bring this without the one before. */
} RkTraceKind;

typedef struct {
    RkTraceKind kind;
    pid_t pid, tid;
    int status;            /* As wait() gives it. Not for a signal. */
    siginfo_t signal;      /* Only for a signal, as are the next two. */
    bool is_fatal;         /* The program neither handles nor ignores it. */
    RkRegisters registers; /* Of @tid. */
    bool may_be_untraced;  /* An untraced thread, not @tid, may have ended the process. */
    bool lacks_status;     /* Only for RK_TRACE_ENDED of a process that had no traced thread. */
} RkTraceEvent;

RkTracer *rk_tracer_new(void);

/**
 * Gives restarted system calls the time that they have left, so that they end on time without the
 * tracer. The processes are detached only when the calling thread ends.
 */
void rk_tracer_free(RkTracer *tracer);

/** Returns a descriptor that is readable when rk_tracer_next() may have something. */
int rk_tracer_fd(const RkTracer *tracer);

/** Follows all threads of @pid, without stopping any. Returns false if the kernel refuses. */
bool rk_tracer_add(RkTracer *tracer, pid_t pid);

/** Says where @pid has its RkFallback, or with 0 that it has none. */
void rk_tracer_set_fallback(RkTracer *tracer, pid_t pid, uint64_t address);

/** If @pid is followed, traces all its threads again, and reads its @fallback or gives zeroes. */
void rk_tracer_recall(RkTracer *tracer, pid_t pid, RkFallback *fallback);

/**
 * Tests whether the tracer in process @tracer follows @pid with some threads untraced, so that
 * TracerPid may not say so. It does not wait for that tracer.
 */
bool rk_tracer_follows_untraced(pid_t tracer, pid_t pid);

/** Detaches from all threads of @pid. Waits a few seconds at most for them to stop for that. */
void rk_tracer_remove(RkTracer *tracer, pid_t pid);

/**
 * Detaches from @pid and leaves it stopped by SIGSTOP, for a debugger to attach. If the last
 * event was a signal of @pid, that signal is dropped, and so are the fatal signals of its other
 * threads.
 */
void rk_tracer_hand_over(RkTracer *tracer, pid_t pid);

/**
 * Resumes the thread of the last event, and all that have stopped for routine reasons. Never waits.
 *
 * Returns: whether there is a new @event. Its thread stays stopped until the next call.
 */
bool rk_tracer_next(RkTracer *tracer, RkTraceEvent *event);

/**
 * Stops all threads of those @pids (pid_t) that are followed, and calls @visit for each process
 * with the threads that stopped within @timeout_us. Then it resumes those that it stopped.
 */
typedef void (*RkTracerVisit)(size_t index, const GArray *stopped, void *data);
void rk_tracer_hold(RkTracer *tracer, const GArray *pids, int64_t timeout_us, RkTracerVisit visit,
                    void *data);

/** Like rk_pause_and_copy(), for processes that are followed and ones that are not. */
bool rk_tracer_copy(RkTracer *tracer, GPtrArray *snapshots, int64_t timeout_us, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTracer, rk_tracer_free)
