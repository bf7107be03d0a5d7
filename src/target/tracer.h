/* tracer.h: follows processes for as long as they run, and stops them when they are about to end.
 *
 * No stop is ever collected, only looked at and resumed. So if the tracer is killed, each thread
 * runs on and still takes the signal that it had stopped for. One thread must make all calls, with
 * SIGCHLD blocked, and the process must have no children of its own. */
#pragma once

#include "target/snapshot.h"

#include <signal.h>

typedef struct RkTracer RkTracer;

typedef enum {
    RK_TRACE_SIGNAL,  /* A thread is about to take a signal that by default ends the process. */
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
} RkTraceEvent;

RkTracer *rk_tracer_new(void);

/** The processes are let go only when the calling thread ends. */
void rk_tracer_free(RkTracer *tracer);

/** Returns a descriptor that is readable when rk_tracer_next() may have something. */
int rk_tracer_fd(const RkTracer *tracer);

/** Follows all threads of @pid, without stopping any. Returns false if the kernel refuses. */
bool rk_tracer_add(RkTracer *tracer, pid_t pid);

/** Lets @pid go, and waits a moment for that to take effect. */
void rk_tracer_remove(RkTracer *tracer, pid_t pid);

/**
 * Lets @pid go, stopped by SIGSTOP, for a debugger to attach. A signal that the last event told of
 * is dropped.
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

/** Reads the general registers of a stopped thread. Fails if it was killed, or is 32-bit. */
bool rk_thread_read_registers(pid_t tid, struct user_regs_struct *kernel);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTracer, rk_tracer_free)
