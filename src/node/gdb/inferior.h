/* inferior.h: one process or core file in a gdb, and commands that are sent to it. */
#pragma once

#include "common/model/frame.h"
#include "common/protocol/answers.h"
#include "common/protocol/run_messages.h"
#include "node/backend/backend.h"
#include "node/gdb/gdb_instance.h"
#include "node/gdb/user_state.h"

#include <sys/types.h>

typedef struct {
    int id; /* gdb's, over all inferiors. */
    bool is_running;
    json_t *stop;    /* Its "stopped" event, until that is dealt with. */
    bool is_wave;    /* It is a GPU's, as far as rk_inspect_find_waves() has seen. */
    bool is_testing; /* That event is a hit whose conditions have been sent to gdb. */
} RkGdbThread;

typedef struct {
    const char *path; /* Interned. */
    uint64_t start, end;
    bool has_symbols;
} RkLibrary;

typedef struct {
    uint64_t hook;        /* See common/rank_interface/python_hook.h. 0 if it has none. */
    uint64_t first_stack; /* Of the program that has it; see RkProcStat. */
    int held_thread;      /* The one that has stopped in the hook, or 0. */
    int level;            /* Of the selected frame among Python's, if it is one of those. */
    bool is_serving;      /* The selected thread runs only to answer a question. */
    bool is_evaluating;   /* That question is the user's. */
    bool is_passed; /* The motion began in native code that has called Python, which is to run out.
                     */
    bool is_displaced; /* By a trace function of the program's. */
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
    GArray *threads;     /* RkGdbThread, oldest first. */
    GArray *libraries;   /* RkLibrary */
    GArray *breakpoints; /* See breakpoints.h. A worker shares its rank's. */
    GArray *placements;  /* See breakpoint_locations.h. */

    /* See workers.h. */
    struct RkInferior *head; /* The rank's own process, which may be this one. */
    GPtrArray *workers;      /* Those of a head that have not ended. */
    GPtrArray *unfollowed;   /* The interned names of a head's other children. */
    bool has_spoken;         /* The last news of its rank was that this worker has stopped. */
    bool is_launched;        /* So it announces its children. */

    /* See breakpoint_diagnosis.h. Texts are interned. */
    const char *folder;
    GPtrArray *ever_loaded; /* The paths of its libraries. */
    GHashTable *told;
    bool catches_loads, catches_execs, catches_unloads;
    bool needs_review; /* It has ended by itself. */

    RkPythonState python;
    struct {
        const char *block, *thread; /* See gpu.h. NULL while the host is selected. */
        int kernel;                 /* cuda-gdb's number for theirs. */
    } gpu;

    /* The selected thread and frame, and what is there. */
    int thread, frame;
    RkFrame place;
    bool is_frame_chosen;    /* By us, as the innermost of the user's own. */
    RkUserState *user_state; /* A worker uses its head's, but for the position in the source. */

    const char *motion;          /* The step that the selected thread is making, or NULL. */
    const char *motion_argument; /* Interned, like @motion. */
    uint32_t steps_left;         /* After that one. */
    struct RkSmartStep *walk;    /* See smart_step.h. NULL if the step is only gdb's. */
    RkMiBatch *depth;            /* Asks how deep the stack was when it began. May be NULL. */
    bool is_plain;               /* That step is gdb's own. */
    bool is_returning;           /* To the frame in which that step began. */
    bool is_starting;            /* It is to run to the start of its program. */
    const char *halt;            /* If set, it is to stop, and this is the reason. */
    bool needs_resuming;         /* It runs, but its other threads have yet to be set going. */
    int64_t resume_at_us;        /* When they are. */
    bool was_missing;            /* From /proc, at the last check. */
    bool was_stopped;            /* By a signal, before gdb came. */
    bool has_handler;            /* It would survive its gdb; see orphans.h. */
    bool needs_repair;           /* Its gdb has died, and something of that is still in it. */
    RkMiBatch *attach;           /* That command; NULL for a core. */
    pid_t first_tid;             /* The thread to show once it is attached, or 0. */
    int core_file;               /* gdb opens it again whenever it likes. -1 for a process. */
    int held_call;               /* The connection on which it waits until it is attached, or -1. */

    uint32_t hit; /* The breakpoint that it is stopping at, until that has been told; else 0. */
    char *news;   /* Its last change in words, until that has been told; else NULL. */
};

/** Adds one to @pool, which then owns it. It has no group yet. Takes @breakpoints. */
RkInferior *rk_inferior_new(struct RkGdbPool *pool, uint32_t rank, pid_t pid, GArray *breakpoints);
void rk_inferior_free(RkInferior *inferior);

/** Sets the state, and the news to the formatted text. */
void rk_inferior_change(RkInferior *inferior, RkRunState state, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/** Has gdb stop @inferior at each @event, as `catch` takes it, unless *@is_caught. Sets that. */
void rk_inferior_catch(RkInferior *inferior, bool *is_caught, const char *event);

/** Logs the formatted text, unless this rank has done so before. */
void rk_inferior_tell_once(const RkInferior *inferior, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Sends the signal @number, if the process is still there. */
bool rk_inferior_kill(const RkInferior *inferior, int number);

RkGdbThread *rk_inferior_find_thread(const RkInferior *inferior, int id);

/** Notes whether the thread @id runs, and under a vendor's gdb all others with it. */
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
