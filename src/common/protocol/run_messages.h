/* run_messages.h: requests and answers about resuming, stopping and ending ranks. */
#pragma once

#include "common/model/failure.h"
#include "common/model/float_hit.h"
#include "common/model/replay_stop.h"
#include "common/model/schema.h"
#include "common/protocol/content_messages.h"
#include "common/protocol/history_limit.h"
#include "common/protocol/inspect_messages.h"
#include "common/protocol/python_obstacle.h"

/* Requests. */

/** The names of these are those of gdb's commands. */
typedef enum {
    RK_RESUME_CONTINUE,
    RK_RESUME_JUMP,
    RK_RESUME_SIGNAL,
    /* These are steps, which end by themselves. */
    RK_RESUME_NEXT,
    RK_RESUME_STEP,
    RK_RESUME_NEXTI,
    RK_RESUME_STEPI,
    RK_RESUME_FINISH,
    RK_RESUME_UNTIL,
    RK_RESUME_ADVANCE,
    /* These go backwards, which only a replay can. */
    RK_RESUME_REVERSE_CONTINUE,
    RK_RESUME_REVERSE_NEXT,
    RK_RESUME_REVERSE_STEP,
    RK_RESUME_REVERSE_NEXTI,
    RK_RESUME_REVERSE_STEPI,
    RK_RESUME_REVERSE_FINISH,
} RkResumeVerb;

static inline bool rk_resume_verb_is_reverse(RkResumeVerb verb)
{
    return verb >= RK_RESUME_REVERSE_CONTINUE;
}

static inline bool rk_resume_verb_is_step(RkResumeVerb verb)
{
    return verb >= RK_RESUME_NEXT && !rk_resume_verb_is_reverse(verb);
}

/** Tests whether @verb can be given a count. */
bool rk_resume_verb_takes_count(RkResumeVerb verb);

/** Resumes stopped ranks. Only those that cannot be resumed answer. */
typedef struct {
    RkResumeVerb verb;
    uint32_t count; /* How many steps to make. 0 means one. */
    char *target;   /* A location, a signal or the function to step into, as typed. May be NULL. */
    bool is_plain;  /* `step` enters any function that has lines, as gdb's own does. */
} RkResume;

/** Sets @resume's count if its verb takes one and @argument is one; else its target, to a copy. */
void rk_resume_set_argument(RkResume *resume, const char *argument);

/** Sends a signal to each rank. SIGKILL goes to its worker processes too. */
typedef struct {
    int32_t signal;
} RkKill;

extern const RkEnum rk_resume_verb_enum;
extern const RkSchema rk_resume_schema, rk_kill_schema;

/**
 * Requests without fields. Halt stops running ranks. Release detaches from ranks, which go on by
 * themselves. Disown lets a launched job outlive the session.
 */
extern const RkSchema rk_halt_schema, rk_release_schema, rk_disown_schema;

/* Changes of state, which a node sends unasked. */

typedef enum {
    RK_ATTACHING,
    RK_RUNNING,
    RK_STOPPED,
    /* The rest are final. */
    RK_ENDED,
    RK_RELEASED,
    RK_LOST,
} RkRunState;

/** Returns the interned name that users see. A rank that is being attached to is "running". */
const char *rk_run_state_name(RkRunState state);

/** Why a rank ends the job. Neither is set for a call of MPI_Abort. */
typedef struct {
    uint32_t exit_status; /* With which it is in exit(). */
    bool is_mpi_error;
} RkAbortCause;

/** The fields of RkStop that a reason sets are named after it. */
typedef enum {
    RK_STOP_STEP,             /* A step has ended. */
    RK_STOP_BREAKPOINT,       /* breakpoint, condition_error */
    RK_STOP_CATCHPOINT,       /* The same, and perhaps float_hit or exceptions. */
    RK_STOP_WATCHPOINT,       /* As a breakpoint, and old_value and value. */
    RK_STOP_WATCHPOINT_SCOPE, /* breakpoint: its variable has gone, and so it is deleted. */
    RK_STOP_SIGNAL,           /* signal, and its meaning in detail. */
    RK_STOP_NO_HISTORY,       /* history_limit: a replay can go no further back. */
    RK_STOP_HALT,             /* The user has asked for it. */
    RK_STOP_START,            /* A launched rank has reached the start of its program. */
    RK_STOP_BEFORE_START,     /* It cannot be run to there, since main has no symbol. */
    RK_STOP_ATTACH,           /* It was attached to, or its core file was opened. */
    RK_STOP_ABORT,            /* abort_cause: it is about to end the job, as by MPI_Abort. */
    RK_STOP_FAILURE,          /* failure: at which `rankle run` has held it, such as a crash. */
    RK_STOP_UNCAUGHT,         /* exceptions, and in detail the thread's name if only that ends. */
    RK_STOP_FATAL_SIGNAL,     /* signal: the one that has made its core file. */
    RK_STOP_GPU_FAULT,        /* Its GPU's core file records one. */
    RK_STOP_EVALUATED,        /* detail: the late result of a Python expression. */
    RK_STOP_DIVERGENCE,       /* divergence: a replay cannot go on. */
    RK_STOP_OTHER,            /* detail: the debugger's own name for the reason. */
} RkStopReason;

/** Why a step has not ended where the user may expect. */
typedef enum {
    RK_REMARK_NONE,
    RK_REMARK_NOT_CALLED,         /* function: what `step NAME` has asked for. */
    RK_REMARK_NOT_FOUND,          /* The same, where no function of that name could be watched. */
    RK_REMARK_NO_LINE_TABLES,     /* function, in module, was passed over. */
    RK_REMARK_AMBIGUOUS_OBJECT,   /* It may have entered another function object than was named. */
    RK_REMARK_TOO_MANY_FUNCTIONS, /* Not all entries into the user's code were watched. */
    RK_REMARK_OTHER_THREAD,       /* It has ended in another thread than it began in. */
} RkStepRemarkKind;

typedef struct {
    RkStepRemarkKind kind;
    char *function;
    const char *module;
} RkStepRemark;

/** A Python exception, and where it was raised. */
typedef struct {
    char *text; /* Its type and message. */
    RkPlace place;
} RkRaised;

/** Why and where a rank has stopped. What does not apply is NULL or 0. */
typedef struct {
    RkStopReason reason;
    uint32_t breakpoint;
    RkRankSet *other_breakpoints; /* The numbers of those that were hit at the same time. */
    const char *signal;           /* Such as "SIGSEGV". */
    char *detail;
    char *condition_error;   /* Why the breakpoint's condition could not be tested. */
    char *old_value, *value; /* Of a watched expression. There is no old one after a read. */
    RkContent *old_content, *content; /* Of those, if they are cut short. */
    char *returned;                   /* The value of the function that `finish` has left. */
    RkContent *returned_content;      /* Of that, if it is cut short. */
    RkAbortCause abort_cause;
    RkStepRemark remark;
    RkHistoryLimit history_limit;
    RkFloatHit *float_hit;
    RkReplayStop *divergence;
    GPtrArray *exceptions; /* RkRaised: the one at hand, then those that have led to it. */

    RkPlace place;      /* Of the selected frame, or of the instruction of a GPU's fault. */
    const char *callee; /* The function, not the user's own, that this frame has called. */
    bool is_in_worker;  /* It is a child process of the rank that has stopped. */
    RkGpuFocus gpu;
    RkGpuAdvice gpu_advice;
    RkPlace *warp_place; /* Of the selected frame, if a warp has run on past its fault. */
    RkFailure *failure;  /* At which `rankle run` has handed the rank over. */
} RkStop;

typedef enum {
    RK_END_UNKNOWN, /* It has ended, and its status was not reported. */
    RK_END_EXITED,  /* status */
    RK_END_SIGNAL,  /* signal */
    RK_END_KILLED,  /* At the user's request. */
    /* The rest say why a rank is lost. */
    RK_END_OBSTACLE,       /* detail: an RkObstacle's reason, or why no debugger could start. */
    RK_END_CANNOT_ATTACH,  /* detail */
    RK_END_CANNOT_OPEN,    /* path, detail, is_gpu_dump, is_debugger_old */
    RK_END_NOT_RELEASED,   /* A worker process could not be detached from. */
    RK_END_DEBUGGER_ENDED, /* fate */
} RkEndReason;

/** What has become of a rank whose debugger has ended. */
typedef enum {
    RK_FATE_CORE_FILE,
    RK_FATE_ENDED,
    RK_FATE_REPAIRED_LATE, /* It may have met a breakpoint before that was taken out. */
    RK_FATE_LEFT_STOPPED,
    RK_FATE_RUNS_ON,
} RkOrphanFate;

/** How a rank has ended, or was lost. */
typedef struct {
    RkEndReason reason;
    int32_t status;
    const char *signal;
    char *path, *detail;
    RkOrphanFate fate;
    bool is_gpu_dump, is_debugger_old;
} RkEnd;

typedef struct {
    RkRunState state;
    RkStop *stop; /* Set if it is stopped. */
    RkEnd *end;   /* Set if it has ended or is lost. */
} RkStateChange;

/** A stop's returned value by itself, so that ranks with different ones can share the stop. */
typedef struct {
    char *value;
    RkContent *content;
} RkReturnedValue;

extern const RkEnum rk_run_state_enum;
extern const RkSchema rk_step_remark_schema, rk_raised_schema, rk_stop_schema, rk_end_schema,
    rk_state_change_schema, rk_returned_value_schema;

/* Other answers. */

typedef enum {
    RK_RUN_REFUSAL_CORE_FILE,
    RK_RUN_REFUSAL_NO_SUCH_CALL,   /* detail: the name. */
    RK_RUN_REFUSAL_NO_PYTHON_HOOK, /* obstacle */
    RK_RUN_REFUSAL_NOT_FOR_PYTHON, /* The verb does not work in a Python frame. */
    RK_RUN_REFUSAL_POST_MORTEM,    /* An exception has ended the frames. */
    RK_RUN_REFUSAL_NOT_RELEASED,   /* detail: the debugger's error. */
    RK_RUN_REFUSAL_NO_REPLAY,      /* This and the rest are why it cannot go backwards. */
    RK_RUN_REFUSAL_NO_STUB,
    RK_RUN_REFUSAL_THREADS,
    RK_RUN_REFUSAL_SOFTWARE_WATCH, /* detail: the watched expression. */
} RkRunRefusalKind;

typedef struct {
    RkRunRefusalKind kind;
    char *detail;
    RkPythonObstacle obstacle;
} RkRunRefusal;

typedef enum {
    RK_RUN_NOTICE_NO_GPU_DEBUGGER,    /* It has kernels, but the debugger name is not in PATH. */
    RK_RUN_NOTICE_GPU_RUNTIME_LOADED, /* Under a plain gdb. name is the debugger for that GPU. */
    RK_RUN_NOTICE_GPU_UNAVAILABLE,    /* To the debugger name. */
    RK_RUN_NOTICE_GPU_DEBUGGER_OLD,   /* The debugger name does not know the kernels' format. */
    RK_RUN_NOTICE_GPU_DRIVER_UNFIT,   /* The debugger name does not work with the driver or GPU. */
    RK_RUN_NOTICE_NO_DISASSEMBLER,    /* cuda-gdb cannot run the program name. */
    RK_RUN_NOTICE_TRACE_REPLACED,     /* The Python code at name has called sys.settrace(). */
    RK_RUN_NOTICE_OUT_OF_SCOPE, /* The condition in name, at one of its breakpoint's places. */
    RK_RUN_NOTICE_OWN_TRACE,    /* The program had a trace function before Rankle attached. */
    RK_RUN_NOTICE_UNDONE,       /* What the user had changed in a replay. */
    RK_RUN_NOTICE_HUNG_SOURCE,  /* The file in name is on a file system that does not answer. */
} RkRunNoticeKind;

/** Something that limits how a rank can be debugged. It goes to the log. */
typedef struct {
    RkRunNoticeKind kind;
    const char *name;
} RkRunNotice;

extern const RkSchema rk_run_refusal_schema, rk_run_notice_schema;

/** The schemas of the answers above, ending in NULL. */
extern const RkSchema *const rk_run_answers[];
