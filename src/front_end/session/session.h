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
    void *data;
    RkForwarding forwarding; /* Of a released job's output, after the session. */
    bool is_patient; /* Outside batch mode, a command that resumes ranks waits for a moment. */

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
    RkAnswers *shown_waits; /* Those that the user has seen last. */
    bool may_guess;         /* A guess pauses the ranks, so there is only one. */
} RkBlockedSearch;

typedef struct RkComparisonState RkComparisonState; /* See comparison_state.h. */
typedef struct RkTranscript RkTranscript;           /* See transcript.h. */

typedef struct RkSession {
    RkSessionOptions options;
    RkComparisonState *comparing;
    RkTranscript *transcript;
    char *folder; /* For the files that commands name. `cd` changes it. */
    GPtrArray *apps;
    GHashTable *sets;   /* From a name to its RkSelection. */
    RkSelection *focus; /* NULL for all. */
    GPtrArray *breakpoints, *displays;
    uint32_t last_breakpoint, last_display;
    uint32_t bpnum; /* The breakpoint that the last such command has set; 0 if that failed. */

    /* The events that have not been shown yet; see events.h. */
    RkAnswers *changes; /* Of the ranks' states. */
    RkAnswers *log;     /* All others, such as the hits of tracepoints. */
    int64_t show_at_us; /* When an idle face is given them, though other ranks still run; or 0. */

    RkAnswers *values;  /* The last answers that were not shown in full. */
    uint32_t n_resumes; /* How often ranks have been resumed or started. */

    RkBlockedSearch search;

    int signals; /* A signalfd. */
    RkTask *signal_task;
    bool is_interrupted; /* Ctrl-C has come, and has not been acted on. */
    bool has_hung_up;
    bool is_over;                  /* The user has quit, or the terminal has gone. */
    bool is_interrupt_for_turn;    /* It ends with the turn, whether or not it was acted on. */
    bool has_cut_short;            /* The interrupt has ended a request of the current command. */
    RkCondition work_or_interrupt; /* For rk_session_run_interruptibly(). */
    RkLock turn;
    RkCondition changed; /* Is notified whenever anything in the session may have changed. */
} RkSession;

/** Blocks the signals that a terminal sends, and takes them itself. */
RkSession *rk_session_new(const RkSessionOptions *options);

/** Ends the applications that were launched, and lets the others go. */
void rk_session_free(RkSession *session);

/** Returns the ranks in focus. */
RkSelection *rk_session_focus(const RkSession *session);

/** Sets the gdb ("" for one that fits) and the rank's executable (or NULL) for later jobs. */
void rk_session_set_programs(RkSession *session, const char *debugger, const char *program);

/** From now on, SIGHUP does not end the session. */
void rk_session_outlive_terminal(RkSession *session);

/** The right to use the session. A face with several tasks takes it around each piece of work. */
typedef struct RkTurn RkTurn;

RkTurn *rk_session_take_turn(RkSession *session);
void rk_turn_end(RkTurn *turn);

/** Interrupts the work that has the turn, if there is any, as Ctrl-C would. */
void rk_session_interrupt(RkSession *session);

/** Ctrl-C. Unlike that interrupt, it lasts until a command or a face has acted on it. */
void rk_session_interrupt_from_terminal(RkSession *session);

/** Makes the session over: all waits end, and the faces return. */
void rk_session_quit(RkSession *session);

/** Tests whether a wait should end, since the user has interrupted it or the session is over. */
bool rk_session_is_cancelled(const RkSession *session);

/** Returns whether the user has interrupted, which the caller then acts on. */
bool rk_session_take_interrupt(RkSession *session);

/**
 * Waits until anything in the session changes, until @deadline_us, or until the task is cancelled.
 * It also returns every 100 ms, so that the caller's loop can check timers of its own.
 */
void rk_session_wait(RkSession *session, int64_t deadline_us);

/** The same, but also until @fd is readable. Returns whether it is. */
bool rk_session_wait_for_fd(RkSession *session, int fd, int64_t deadline_us);

/**
 * Calls @run in a task, and waits for it. A moment after the user interrupts, or the session is
 * over, that task is cancelled. Returns false if it was.
 */
bool rk_session_run_interruptibly(RkSession *session, RkTaskFunc run, void *data);

/**
 * Sends the request @body, a struct of @schema, to @ranks, and adds their sorted answers. If the
 * user interrupts, the ranks that have not answered get an RkNotice.
 */
void rk_session_ask(RkSession *session, const RkSelection *ranks, const RkSchema *schema,
                    const void *body, RkAnswers *answers);

/** The same for a request that needs stopped ranks. The others get an RkNotice of their state. */
void rk_session_ask_stopped_ranks(RkSession *session, const RkSelection *ranks,
                                  const RkSchema *schema, const void *body, RkAnswers *answers);

/** Notes that ranks run again, so that what is known of their waits no longer holds. */
void rk_session_note_resume(RkSession *session);

/** Drops the search for blocked ranks that is under way, if there is one. */
void rk_session_stop_search(RkSession *session);

/** Has @answers shown with the next events, for a face that has no reply to put them in. */
void rk_session_post(RkSession *session, const RkAnswers *answers);

/** Takes the output and the events that have come already, without waiting for their tasks. */
void rk_session_catch_up(RkSession *session);

/**
 * Adds an RkPlainText with the formatted text, on behalf of @ranks or with NULL of Rankle. It is
 * for help, usage and reports. Facts about ranks get a typed answer; see rk_selection_reply().
 */
void rk_session_say(RkAnswers *answers, const RkSelection *ranks, bool is_error, const char *format,
                    ...) G_GNUC_PRINTF(4, 5);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkSession, rk_session_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTurn, rk_turn_end)
