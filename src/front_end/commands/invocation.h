/* invocation.h: what the handler of a debugger command is given, and what it replies. */
#pragma once

#include "front_end/session/session.h"

typedef struct {
    RkAnswers *answers;
    char *summary;    /* For a person, in place of the answers that are no errors; or NULL. */
    bool is_report;   /* The answers are laid out already, and are shown without their ranks. */
    bool is_rendered; /* And they are fit for a terminal already. */
    bool is_whole;    /* None may be left out for length. */
    bool repeats;     /* An empty line runs the command again. */
    bool has_failed;  /* It was not understood, or could not be begun. */
    char **script;    /* Lines that are to be run next, or NULL. */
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
    /* If `eval` has split a command's ranks into parts that may name the same file: all parts. */
    const RkSelection *file_sharers;
    int depth;     /* How many commands have led to this one. */
    bool is_batch; /* A command that resumes ranks waits for them, up to the session's timeout. */
    /** The interpreter, for rk_invocation_run_line(). */
    bool (*run_line)(const RkInvocation *call, const char *line, GError **error);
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
    } flags;
} RkDebugCommand;

/** Each ends with a NULL name. */
extern const RkDebugCommand rk_app_commands[], rk_set_commands[], rk_run_control_commands[],
    rk_breakpoint_commands[], rk_inspect_commands[], rk_gpu_commands[];

/** Returns the first word of @text, and sets @rest to what follows it and any spaces. */
char *rk_take_word(const char *text, const char **rest);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkReply, rk_reply_clear)
