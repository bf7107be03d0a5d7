/* session.h: a debugging session: its applications, sets, breakpoints and displays.
 *
 * Tasks (common/base/task.h) take the signals, the jobs' output and the agents' events, and so keep
 * the session up to date whenever anything waits. A command is plain code that asks ranks and then
 * waits for the session to change. The faces read RkSession's fields, and change them only through
 * functions. */
#pragma once

#include "common/base/task.h"
#include "common/protocol/session_messages.h"
#include "front_end/render/render.h"
#include "front_end/session/breakpoint_table.h"
#include "front_end/session/output_forwarder.h"
#include "front_end/session/selection.h"

typedef struct {
    RkWatchOptions watch;
    RkRenderOptions render;
    int64_t timeout_us; /* How long a command in batch mode waits for ranks. */
    /** Is given lines of the job's output. */
    void (*show_output)(const RkApp *app, const char *text, void *data);
    /** Is given traces that come in bulk while a command waits. If NULL, they are in its reply. */
    void (*show_traces)(const RkAnswers *traces, void *data);
    /** Is told whenever a node reports, with what that adds to the log. It may be NULL, and must
     * not wait. The events are shown later all the same. */
    void (*note_events)(const RkApp *app, const RkAnswers *log, void *data);
    /** Is given the stacks of a job now and then, while a command waits for it. It may be NULL, and
     * must not wait. */
    void (*note_stacks)(const RkApp *app, const RkReport *report, void *data);
    void *data;
    RkForwarding forwarding; /* Of a released job's output, after the session. */
    bool is_patient; /* Outside batch mode, a command that resumes ranks waits for a moment. */

    /* A rank that is held at a crash keeps the job from ending, so waits then end soon. */
    bool is_unattended;
    bool outlives_terminal; /* SIGHUP does not end the session. */
    bool labels_output;     /* Launchers are asked to say which rank has printed a line. */
} RkSessionOptions;

typedef struct {
    uint32_t number;
    char *arguments;    /* As for print. */
    RkSelection *ranks; /* NULL for all. */
} RkDisplay;

/** The search for running ranks that cannot go on; see blocked_ranks.h. */
typedef struct {
    RkTask *task; /* NULL between two searches. */
    int64_t began_us, due_us;

    /* The result. */
    RkSelection *ranks; /* Those that are surely blocked. */
    RkAnswers *waits;   /* RkBlockedWait and RkDeadlock, sorted. Guesses are among them. */
    bool was_sampled;   /* The ranks' stacks were read for it, */
    bool has_guessed;   /* and that was to guess whom they wait for. */

    /* Since ranks were last resumed. */
    RkAnswers *shown_waits;              /* Those that the user has seen last. */
    int64_t guess_at_us, guess_pause_us; /* When the next guess may be made, and after what wait. */
    int64_t note_at_us, note_pause_us;   /* The same for the option note_stacks. */
} RkBlockedSearch;

typedef struct RkComparisonState RkComparisonState; /* See comparison_state.h. */
typedef struct RkScriptState RkScriptState;         /* See script_state.h. */
typedef struct RkTranscript RkTranscript;           /* See transcript.h. */

typedef struct RkSession {
    RkSessionOptions options;
    RkComparisonState *comparing;
    RkScriptState *script;
    RkTranscript *transcript;
    char *folder; /* For the files that commands name. `cd` changes it. */
    GPtrArray *apps;
    GHashTable *sets;            /* From a name to its RkSelection. */
    RkSelection *focus;          /* NULL for all. */
    GHashTable *fetched_sources; /* See source_files.h. */
    GPtrArray *breakpoints, *displays;
    uint32_t last_breakpoint, last_display;
    uint32_t bpnum; /* The breakpoint that the last such command has set; 0 if that failed. */

    /* The events that have not been shown yet; see events.h. */
    RkAnswers *changes;    /* Of the ranks' states. */
    RkAnswers *log;        /* All others, such as the hits of tracepoints. */
    size_t n_plain_in_log; /* So many of its first answers are known to be no RkTraceBatch. */
    int64_t show_at_us; /* When an idle face is given them, though other ranks still run; or 0. */

    RkAnswers *values;  /* The last answers that were not shown in full. */
    uint32_t n_resumes; /* How often ranks have been resumed or started. */

    RkBlockedSearch search;

    int signals; /* A signalfd. */
    RkTask *signal_task;
    bool is_interrupted; /* Ctrl-C has come, and has not been acted on. */
    bool has_hung_up;
    int ending_signal;             /* That has made the session over, or 0. */
    bool is_over;                  /* The user has quit, or the terminal has gone. */
    bool is_interrupt_for_turn;    /* It ends with the turn, whether or not it was acted on. */
    bool has_cut_short;            /* The interrupt has ended a request of the current command. */
    RkCondition work_or_interrupt; /* For rk_session_run_interruptibly(). */
    RkLock turn;
    RkCondition changed; /* Is notified whenever anything in the session may have changed. */
    unsigned n_spawns;   /* How often a debugged program has started ranks of its own. */
} RkSession;

/** Blocks the signals that a terminal sends, and takes them itself. */
RkSession *rk_session_new(const RkSessionOptions *options);

/** Ends the applications that were launched, and lets the others go. */
void rk_session_free(RkSession *session);

/** Sets the gdb ("" for one that fits) and the rank's executable (or NULL) for later jobs. */
void rk_session_set_programs(RkSession *session, const char *debugger, const char *program);

/** Sets how long a command in batch mode waits for ranks. */
void rk_session_set_timeout(RkSession *session, int64_t timeout_us);

/** From now on, SIGHUP does not end the session. */
void rk_session_outlive_terminal(RkSession *session);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkSession, rk_session_free)
