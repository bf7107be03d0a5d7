/* exit_cause.h: what it means for its job that a process ends. */
#pragma once

#include "common/model/failure.h"
#include "node/watch/process_table.h"

typedef enum {
    RK_EXIT_CAUSE_WELL,
    RK_EXIT_CAUSE_DOUBTFUL, /* Badly, but the script around it may carry on. */
    RK_EXIT_CAUSE_FAILED,   /* By its own doing. */
    RK_EXIT_CAUSE_KILLED,   /* By a signal from outside, meant for this process. */
    RK_EXIT_CAUSE_SWEPT, /* By a signal from its launcher or scheduler, meant for the whole job. */
} RkExitCauseKind;

typedef struct {
    RkExitCauseKind kind;
    RkFailure failure;
    pid_t tid;        /* The thread that did it, or 0. */
    RkFault fault;    /* The signal that it dies of; its thread is 0 if none was seen. */
    bool has_sigkill; /* Nothing says who sent that. */
    bool is_unseen;   /* A thread that was not traced did it, and is gone. */
    int status;       /* As a shell gives it. */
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
