/* debugger.h: a debugging session: its applications, sets and breakpoints, and its main loop. The
 * prompt and batch mode are thin faces on this and on commands.h. */
#pragma once

#include "debugger/output_forwarder.h"
#include "debugger/selection.h"
#include "render/render.h"

typedef struct {
    RkWatchOptions watch;
    RkRenderOptions render;
    bool is_batch;      /* A command that resumes ranks waits for them. */
    int64_t timeout_us; /* For how long. */
    /** Is given lines of the job's output. */
    void (*show_output)(const RkApp *app, const char *text, void *data);
    void *data;
    RkForwarding forwarding; /* Of a released job's output, after the session. */
    bool is_patient; /* Outside batch mode, a command that resumes ranks waits for a moment. */

    bool labels_output;     /* Launchers are asked to say which rank has printed a line. */
    bool outlives_terminal; /* SIGHUP does not end the session. */
    /** If set, is called after every wait, and must not call the debugger. */
    void (*serve)(void *data);
    int served; /* With that, a descriptor that ends a wait. */
} RkDebuggerOptions;

typedef struct {
    json_t *description; /* See gdb/breakpoints.h. */
    RkSelection *ranks;  /* NULL for all, whichever applications there are. */
    bool is_disabled;

    /* What the ranks have last said of it. Texts are interned. */
    bool is_placed;
    const char *file; /* Without its folder; NULL if it has no one line. */
    uint32_t line;
    const char *advice; /* Why it cannot be hit, or has moved; or NULL. */
} RkBreakpoint;

typedef struct {
    uint32_t number;
    char *arguments;    /* As for print. */
    RkSelection *ranks; /* NULL for all. */
} RkDisplay;

typedef struct RkComparing RkComparing;   /* See compare_commands.h. */
typedef struct RkTranscript RkTranscript; /* See transcript.h. */

typedef struct {
    RkDebuggerOptions options;
    RkComparing *comparing;
    RkTranscript *transcript;
    char *folder; /* For the files that commands name. `cd` changes it. */
    GPtrArray *apps;
    GHashTable *sets;   /* From a name to its RkSelection. */
    RkSelection *focus; /* NULL for all. */
    GPtrArray *breakpoints, *displays;
    uint32_t last_breakpoint, last_display;
    uint32_t bpnum; /* The breakpoint that the last such command has set; 0 if that failed. */

    /* What has happened, until it is shown. */
    RkAnswers *changes, *log;
    RkAnswers *values; /* The last answers that were not shown in full. */
    int64_t tell_at_us, check_at_us;
    const char *told_waits; /* See waits.h. */
    bool has_looked,
        has_just_looked; /* At stacks: since ranks were resumed, and in the last check. */

    int signals;
    bool is_interrupted; /* Ctrl-C has come, and has not been acted on. */
    bool has_hung_up;
    bool is_over; /* The user has quit, or the terminal has gone. */
} RkDebugger;

/** Blocks the signals that a terminal sends, and takes them itself. */
RkDebugger *rk_debugger_new(const RkDebuggerOptions *options);

/** Ends the applications that were launched, and lets the others go. */
void rk_debugger_free(RkDebugger *debugger);

/** Waits until something happens, @other (or -1) is readable, or @deadline_us; and takes what has.
 */
bool rk_debugger_poll(RkDebugger *debugger, int other, int64_t deadline_us);

/** Takes the news that has come already. */
void rk_debugger_take_news(RkDebugger *debugger);

RkSelection *rk_debugger_focus(const RkDebugger *debugger);

/** Sends the steering @request, which it takes, to @ranks, and adds their sorted answers. */
void rk_debugger_steer(RkDebugger *debugger, const RkSelection *ranks, json_t *request,
                       RkAnswers *answers);

/** Sets @ranks going with a command such as "next", and does not wait. Adds what they answer. */
void rk_debugger_resume(RkDebugger *debugger, const RkSelection *ranks, const char *verb,
                        const char *argument, RkAnswers *answers);

/** The same as steering, for a request that needs stopped ranks. The others say what they are
 * instead. */
void rk_debugger_ask_stopped(RkDebugger *debugger, const RkSelection *ranks, json_t *request,
                             RkAnswers *answers);

/** Adds to @answers that @ranks say, or fail with, the formatted text. With NULL, Rankle says it.
 */
void rk_debugger_say(RkAnswers *answers, const RkSelection *ranks, bool is_error,
                     const char *format, ...) G_GNUC_PRINTF(4, 5);

RkBreakpoint *rk_debugger_find_breakpoint(const RkDebugger *debugger, uint32_t number);

/** Notes what @answers say of @breakpoint. */
void rk_breakpoint_note(RkBreakpoint *breakpoint, const RkAnswers *answers);

/** Returns "0-2 stopped, 3 running" for the focus, or NULL if there is no application. */
char *rk_debugger_describe_state(const RkDebugger *debugger);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkDebugger, rk_debugger_free)
