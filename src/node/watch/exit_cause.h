/* exit_cause.h: why a process ends, and whether that is a failure of its job. */
#pragma once

#include "common/model/failure.h"
#include "node/watch/process_table.h"

typedef enum {
    RK_EXIT_CAUSE_WELL,
    RK_EXIT_CAUSE_IN_SCRIPT,  /* It failed, but the script that ran it may carry on. */
    RK_EXIT_CAUSE_FAILED,     /* A fault, an abort or a bad exit of its own. */
    RK_EXIT_CAUSE_KILLED,     /* A signal from outside, for this process alone. */
    RK_EXIT_CAUSE_JOB_KILLED, /* Its launcher or scheduler signals the whole job. */
} RkExitCauseKind;

typedef struct {
    RkExitCauseKind kind;
    RkFailure failure;
    pid_t tid;            /* The thread that ends the process, or 0. */
    RkFault fault;        /* The signal that it dies of; its thread is 0 if none was seen. */
    bool has_sigkill;     /* It dies of SIGKILL, which names no sender. */
    bool is_unseen;       /* An untraced thread has ended it, and cannot be read. */
    int status;           /* As a shell gives it. */
    bool awaits_debugger; /* It has yet to act on its uncaught Python exception. */
} RkExitCause;

/** Takes note of @event's signal. Returns whether the process is about to die of it. */
bool rk_exit_cause_note_signal(RkWatched *process, const RkTraceEvent *event);

/** Judges a fatal signal or an exit. If the thread is still there, it must be stopped. */
RkExitCause rk_exit_cause_judge(const RkWatched *process, const RkTraceEvent *event,
                                RkModuleCache *modules);

/** Judges a call of MPI_Abort by the thread @tid, which waits for us. */
RkExitCause rk_exit_cause_judge_abort(const RkWatched *process, pid_t tid, RkTracer *tracer,
                                      RkModuleCache *modules);

/** The same for a thread that is about to exit with @status. */
RkExitCause rk_exit_cause_judge_leave(const RkWatched *process, pid_t tid, int status,
                                      RkTracer *tracer, RkModuleCache *modules);

/** Describes the signal @number that @sender, which may be 0, sent to a whole job. */
RkFailure rk_failure_from_termination(int number, pid_t sender);
