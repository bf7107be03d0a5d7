/* invocation.h: what the handler of a debugger command is given, and what it replies. */
#pragma once

#include "front_end/session/session.h"

/** Ranks that are to run a defined command. */
typedef struct {
    char **lines, **arguments;
    RkSelection *ranks;   /* NULL for those that its line was for, without a scope. */
    RkSelection *callers; /* Those that ran its line in a block, if they may be others; or NULL. */
} RkUserCall;

typedef struct {
    RkAnswers *answers;
    char *summary;        /* For a person, in place of the answers that are no errors; or NULL. */
    bool is_report;       /* The answers are laid out already, and are shown without their ranks. */
    bool is_rendered;     /* And they are fit for a terminal already. */
    bool is_whole;        /* None may be left out for length. */
    bool repeats;         /* An empty line runs the command again. */
    bool has_failed;      /* It was not understood, or could not be begun. */
    char **script;        /* Lines that are to be run next, or NULL. */
    GPtrArray *calls;     /* RkUserCall: what is to be run next, or NULL. */
    RkSelection *holding; /* For `if` and `while`: the ranks in which the condition holds. */
    bool is_nested;  /* It is of a line in a block, and comes before that of the user's own line. */
    bool is_for_hit; /* That block is a breakpoint's, and the ranks may soon run again. */
} RkReply;

void rk_reply_clear(RkReply *reply);

/** Tests whether @answer of @reply is to be shown, given whether a face @has_room for more. */
bool rk_reply_shows(const RkReply *reply, const RkAnswer *answer, bool has_room);

typedef struct RkInvocation RkInvocation;

struct RkInvocation {
    RkSession *session;
    const char *name;         /* In full. */
    const char *arguments;    /* With any /FORMAT, and without the scope. */
    const RkSelection *ranks; /* The scope, or else the focus. */
    bool is_everywhere;       /* There is neither a scope nor a focus, or the scope is $all. */
    RkReply *reply;
    bool has_scope;
    bool is_for_focus; /* The ranks are neither a scope nor a part of the focus. */
    char **body;       /* The lines up to `end`, if the command begins a block. */
    /* If `eval` has split a command's ranks into parts that may name the same file: all parts. */
    const RkSelection *file_sharers;
    int depth;     /* How many commands have led to this one. */
    bool is_batch; /* A command that resumes ranks waits for them, up to the session's timeout. */
    /** The interpreter, for rk_invocation_run_line(). */
    bool (*run_line)(const RkInvocation *call, const char *line, GError **error);
    /** Tests whether @word is the name or an alias of one of Rankle's commands. */
    bool (*is_command)(const char *word);
    /** See completion.h. */
    GPtrArray *(*complete)(RkSession *session, const char *line);
};

/** How deeply commands may run commands, and command files may run command files. */
#define RK_MAX_NESTING 16

#define RK_NO_APP_YET "there is no application yet; `launch` or `attach` one, or see `help`"

/** Runs @line in the place of @call: on its ranks unless @line has a scope, and into its reply. */
static inline bool rk_invocation_run_line(const RkInvocation *call, const char *line,
                                          GError **error)
{
    return call->run_line(call, line, error);
}

typedef struct {
    const char *name, *aliases, *usage, *summary;
    bool (*run)(const RkInvocation *call, GError **error);
    enum {
        RK_NEEDS_APP = 1 << 0,
        RK_NEEDS_ARGUMENTS = 1 << 1,
        RK_REPEATS = 1 << 2,
        RK_HAS_OWN_SCOPES = 1 << 3,
        RK_SETS_BPNUM = 1 << 4,
        RK_HAS_BODY = 1 << 5,
        RK_NEEDS_FULL_NAME = 1 << 6, /* So does one with a body. */
    } flags;
} RkDebugCommand;

/** Each ends with a NULL name. */
extern const RkDebugCommand rk_app_commands[], rk_set_commands[], rk_run_control_commands[],
    rk_breakpoint_commands[], rk_inspect_commands[], rk_gpu_commands[], rk_language_commands[];

/** Returns the first word of @text, and sets @rest to what follows it and any spaces. */
char *rk_take_word(const char *text, const char **rest);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkReply, rk_reply_clear)
