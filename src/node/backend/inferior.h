/* inferior.h: one process or core file in a debugger.
 *
 * It has what a back end needs. Each file of control/ or gdb/ keeps its own state in an
 * RkInferiorPart. */
#pragma once

#include "common/model/frame.h"
#include "common/protocol/answers.h"
#include "common/protocol/run_messages.h"
#include "node/backend/instance.h"
#include "node/backend/stop_event.h"
#include "node/backend/user_state.h"

#include <sys/types.h>

typedef struct {
    int id; /* The debugger's, unique among all its inferiors. */
    bool is_running;
    bool is_interrupted;      /* The back end has asked for this one thread to stop. */
    bool is_wave;             /* It is a GPU's, as far as rk_gpu_mark_waves() has seen. */
    RkStopEvent *event;       /* Why it has stopped, until that is dealt with; else NULL. */
    RkNativeFrame stopped_at; /* The frame of its last event. */
    uint32_t number; /* In `info threads`. Like gdb's $_thread it counts the process's threads. */
} RkInferiorThread;

/** A library of which the debugger has only the unwind tables. All zeros for any other. */
typedef struct {
    const struct RkSymbolTable *symbols; /* Rankle names its frames by these. */
    uint64_t bias;                       /* What the loader has added to their addresses. */
    uint64_t text;                       /* The address of its code. */
} RkUnwoundLibrary;

typedef struct {
    const char *path; /* Interned. */
    uint64_t start, end;
    bool has_symbols;
    RkUnwoundLibrary unwound;
    const char *name; /* The debugger's path, which in a container may be a link. Interned. */
} RkLibrary;

/** The rank of a process that has made way for others. Nothing is asked or reported of it. */
#define RK_FORMER_RANK UINT32_MAX

struct RkInferior {
    /* Which process it is. */
    uint32_t rank;
    pid_t pid;        /* 0 for a core alone. */
    const char *core; /* The path of its core file, or NULL. Interned. */
    uint64_t start_ticks;
    RkInferior *rank_process; /* The rank's own process: this one, unless it is a worker. */
    const char *folder;       /* Its working directory. Interned. */
    bool is_launched;         /* By Rankle, so that it announces its children. */
    bool was_stopped;         /* By a signal, before the debugger came. */
    int held_call;            /* The connection on which it waits until it is attached, or -1. */

    /* Which debugger has it. */
    struct RkPool *pool;
    RkInstance *instance;     /* NULL if no debugger could be started. */
    const RkBackend *backend; /* Likewise. */
    int number;               /* In that debugger. */

    /* What the debugger has reported. */
    RkRunState state;
    RkStateChange *change; /* The last change of that, until it is reported; else NULL. */
    bool has_just_ended;   /* By itself, and control/ has yet to act on that. */
    GArray *threads;       /* RkInferiorThread, oldest first. */
    GArray *libraries;     /* RkLibrary */
    pid_t shown_pid;       /* Whose memory it sees: in the past of a replay, that of a fork. */
    RkHistoryLimit history_limit;
    uint32_t last_thread_number; /* Of the newest thread, which may have ended. */

    /* The selected thread and frame, and what is there. */
    int thread, frame;
    int python_level; /* Of the selected frame among Python's, if it is one of those. */
    RkFrame place;
    bool is_frame_chosen;    /* By Rankle, as the innermost of the user's own. */
    bool is_serving_request; /* The selected thread runs, but the rank counts as stopped. */
    RkUserState *user_state; /* A worker uses its rank's, except for the position in the source. */

    GHashTable *parts; /* From an RkInferiorPart to its state. */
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

/** Adds one to @pool, which then owns it. It has no debugger yet. */
RkInferior *rk_inferior_new(struct RkPool *pool, uint32_t rank, pid_t pid);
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

/** Sets the @state without a change for the front end. Does nothing if the process has ended. */
void rk_inferior_set_state_unreported(RkInferior *inferior, RkRunState state);

/** Returns the interned paths of all libraries that the rank of the main process @inferior has had.
 */
GPtrArray *rk_inferior_library_history(const RkInferior *inferior);

/** Logs an RkRunNotice, unless this rank has logged one of that @kind before. */
void rk_inferior_notify(const RkInferior *inferior, RkRunNoticeKind kind, const char *name);

/** Sends the signal @number, if the process is still there. */
bool rk_inferior_kill(const RkInferior *inferior, int number);

RkInferiorThread *rk_inferior_find_thread(const RkInferior *inferior, int id);

/** Returns the id of the thread with this @number, or 0. */
int rk_inferior_find_numbered_thread(const RkInferior *inferior, uint32_t number);

/** Takes @thread's event, which may be NULL. */
RkStopEvent *rk_thread_take_event(RkInferiorThread *thread);

/** Gives @event to @thread, in place of any earlier one. */
void rk_thread_set_event(RkInferiorThread *thread, RkStopEvent *event);

/** Notes whether the thread @id runs, and in all-stop mode all others with it. */
void rk_inferior_mark(const RkInferior *inferior, int id, bool is_running);
bool rk_inferior_has_running_thread(const RkInferior *inferior);

/** Adds to @answers that @inferior answers with a copy of @body, a struct of @schema. */
void rk_inferior_reply(const RkInferior *inferior, RkAnswers *answers, const RkSchema *schema,
                       const void *body);

/** The same for an answer that says why the request has failed. */
void rk_inferior_refuse(const RkInferior *inferior, RkAnswers *answers, const RkSchema *schema,
                        const void *body);
