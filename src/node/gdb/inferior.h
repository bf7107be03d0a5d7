/* inferior.h: one process or core file in a gdb, and commands that are sent to it.
 *
 * It has what a back end needs. Each file of control/ keeps its own state in an RkInferiorPart. */
#pragma once

#include "common/model/frame.h"
#include "common/protocol/answers.h"
#include "common/protocol/run_messages.h"
#include "node/backend/stop_event.h"
#include "node/gdb/gdb_instance.h"
#include "node/gdb/user_state.h"

#include <sys/types.h>

typedef struct {
    int id; /* gdb's, over all inferiors. */
    bool is_running;
    bool is_wave;       /* It is a GPU's, as far as rk_gpu_mark_waves() has seen. */
    RkStopEvent *event; /* Why it has stopped, until that is dealt with; else NULL. */
    json_t *stop;       /* An old form of that. */
} RkGdbThread;

typedef struct {
    const char *path; /* Interned. */
    uint64_t start, end;
    bool has_symbols;
} RkLibrary;

typedef struct {
    int level;            /* An old form. */
    bool is_serving;      /* An old form. */
    uint64_t hook;        /* See common/rank_interface/python_hook.h. 0 if it has none. */
    uint64_t first_stack; /* Of the program that has the hook; see RkProcStat. */
    int held_thread;      /* The one that has stopped in the hook, or 0. */
    bool is_evaluating;   /* The hook is evaluating an expression of the user's. */
    union {
        bool is_trace_replaced; /* The program has set a trace function in place of the hook's. */
        bool is_displaced;      /* An old name. */
    };
} RkPythonState;

struct RkInferior {
    uint32_t rank;
    pid_t pid;                /* 0 for a core alone. */
    int number;               /* In its gdb. */
    RkGdbInstance *instance;  /* NULL if no gdb could be started. */
    const RkBackend *backend; /* Likewise. */
    struct RkGdbPool *pool;
    uint64_t start_ticks;
    RkRunState state;
    GArray *threads;   /* RkGdbThread, oldest first. */
    GArray *libraries; /* RkLibrary */

    /* See workers.h. */
    union {
        struct RkInferior *rank_process; /* The rank's own process, which may be this one. */
        struct RkInferior *head;         /* An old name. */
    };
    GPtrArray *workers;    /* Those of a head that have not ended. */
    GPtrArray *unfollowed; /* The interned names of a head's other children. */
    bool is_launched;      /* So it announces its children. */

    /* See breakpoint_diagnosis.h. Texts are interned. */
    const char *folder;
    GPtrArray *ever_loaded; /* The paths of its libraries. */
    union {
        bool has_just_ended; /* By itself, and control/ has yet to act on that. */
        bool needs_review;   /* An old name. */
    };

    union {
        RkPythonState python; /* An old form. */
        struct {
            int python_level;
            bool is_serving_request;
        };
    };
    struct {
        const char *block, *thread; /* See gpu.h. NULL while the host is selected. */
        int kernel;                 /* cuda-gdb's number for theirs. */
    } gpu;

    /* The selected thread and frame, and what is there. */
    int thread, frame;
    RkFrame place;
    bool is_frame_chosen;    /* By us, as the innermost of the user's own. */
    RkUserState *user_state; /* A worker uses its head's, but for the position in the source. */

    bool needs_exact_lines; /* A step depends on them; see control/native_frames.h. */
    bool needs_resuming;    /* An old form, without effect. */
    bool was_missing;       /* From /proc, at the last check. */
    bool was_stopped;       /* By a signal, before gdb came. */
    bool has_handler;       /* It would survive its gdb; see orphans.h. */
    bool needs_repair;      /* Its gdb has died, and something of that is still in it. */
    RkMiBatch *attach;      /* That command; NULL for a core. */
    int core_file;          /* gdb opens it again whenever it likes. -1 for a process. */
    int held_call;          /* The connection on which it waits until it is attached, or -1. */

    RkStateChange *change; /* Its last change of state, until that is reported; else NULL. */
    uint32_t notices;      /* A bit for each RkRunNoticeKind that its rank has logged. */
    GHashTable *parts;     /* From an RkInferiorPart to its state. */
};

/** Describes what one file keeps for each inferior, and nobody else sees. */
typedef struct {
    size_t size;
    /** Frees what the state owns. May be NULL. */
    void (*clear)(void *state);
    /** Is called if the debugger ends while it has the process, which may live on. May be NULL. */
    void (*abandon)(RkInferior *inferior);
} RkInferiorPart;

/** Returns @inferior's state for the static @part. That is all zeroes at first. */
void *rk_inferior_part(const RkInferior *inferior, const RkInferiorPart *part);

/** Calls the abandon function of each part that @inferior has. */
void rk_inferior_abandon(RkInferior *inferior);

/** Adds one to @pool, which then owns it. It has no group yet. */
RkInferior *rk_inferior_new(struct RkGdbPool *pool, uint32_t rank, pid_t pid);
void rk_inferior_free(RkInferior *inferior);

static inline bool rk_inferior_is_worker(const RkInferior *inferior)
{
    return inferior != inferior->rank_process;
}

/* These set the state, and keep a copy of the change for the front end. */
void rk_inferior_set_running(RkInferior *inferior);
void rk_inferior_set_stopped(RkInferior *inferior, const RkStop *stop);
void rk_inferior_set_released(RkInferior *inferior);

/** The same for RK_ENDED or RK_LOST, whichever @end's reason means. */
void rk_inferior_set_ended(RkInferior *inferior, const RkEnd *end);

/* An old form, only for RK_RUNNING. */
#define rk_inferior_change(inferior, state, text) rk_inferior_set_running(inferior)

/** Logs an RkRunNotice, unless this rank has logged one of that @kind before. */
void rk_inferior_notify(const RkInferior *inferior, RkRunNoticeKind kind, const char *name);

/** Sends the signal @number, if the process is still there. */
bool rk_inferior_kill(const RkInferior *inferior, int number);

RkGdbThread *rk_inferior_find_thread(const RkInferior *inferior, int id);

/** Returns the stop of @thread that has yet to be dealt with, or NULL. */
static inline RkStopEvent *rk_thread_event(const RkGdbThread *thread)
{
    return thread->stop ? thread->event : NULL;
}

/** The same, but the caller takes it. */
RkStopEvent *rk_thread_take_event(RkGdbThread *thread);

/** Takes @event, in place of any earlier one. */
void rk_thread_set_event(RkGdbThread *thread, RkStopEvent *event);

/** Notes whether the thread @id runs, and in all-stop mode all others with it. */
void rk_inferior_mark(const RkInferior *inferior, int id, bool is_running);
bool rk_inferior_has_running_thread(const RkInferior *inferior);

/** Sends the MI command @verb with @arguments, in the selected thread and frame if it is stopped.
 */
RkMiCall *rk_inferior_send(RkInferior *inferior, RkMiBatch *batch, const char *verb,
                           const char *arguments);

/** The same for a command as a user would type it. */
RkMiCall *rk_inferior_type(RkInferior *inferior, RkMiBatch *batch, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/** Sends an MI command as it is, and waits. Returns its result, which the caller frees; or NULL. */
json_t *rk_inferior_ask(const RkInferior *inferior, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Adds to @answers that @inferior answers with a copy of @body, a struct of @schema. */
void rk_inferior_reply(const RkInferior *inferior, RkAnswers *answers, const RkSchema *schema,
                       const void *body);

/** The same for an answer that says why the request has failed. */
void rk_inferior_refuse(const RkInferior *inferior, RkAnswers *answers, const RkSchema *schema,
                        const void *body);

/** Adds to @answers that @inferior says, or fails with, the formatted text. */
void rk_inferior_answer(const RkInferior *inferior, RkAnswers *answers, bool is_error,
                        const char *format, ...) G_GNUC_PRINTF(4, 5);
