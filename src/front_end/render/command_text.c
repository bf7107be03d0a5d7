#include "front_end/render/command_text.h"

#include "front_end/render/inspect_text.h"
#include "front_end/render/wording.h"

#define UNKNOWN_BREAKPOINT "Rankle could not keep such a breakpoint for each rank; use "
#define USE_PROMPT_OR_SOURCE "type it at the prompt, or put it in a file for `source`."
#define USE_PROMPT_OR_FOCUS "type it at the prompt, or `focus` on one rank."

const char *rk_refusal_reason_describe(RkRefusalReason reason)
{
    static const char *const reasons[] = {
        [RK_REFUSED_NOT] = "",
        [RK_REFUSED_RANKLE_HAS_IT] = "Rankle has its own; type it without `gdb`",
        [RK_REFUSED_CHANGES_INFERIORS] =
            ("each rank is an inferior that Rankle keeps; use `focus`, "
             "`launch`, `attach` or `release`"),
        [RK_REFUSED_READS_LINES] =
            "it reads further lines; put them in a file, and use `gdb source FILE`",
        [RK_REFUSED_READS_COMMANDS] =
            "Rankle reads blocks itself; begin one with `if`, `while`, `define` or `commands`",
        [RK_REFUSED_ASKS_QUESTIONS] =
            "it asks questions on gdb's terminal; use `print`, or `python` with one line",
        [RK_REFUSED_NEEDS_TERMINAL] =
            "gdb has no terminal here; use `list`, `shell` or `rankle debug --web`",
        [RK_REFUSED_BYPASSES_RANKLE] =
            "it would get round Rankle's record of the ranks; type the command itself",
        [RK_REFUSED_DROPS_SYMBOLS] =
            "Rankle reads libraries' symbols as they are needed; `info sharedlibrary` shows which",
        [RK_REFUSED_ADA_TASKS] = "Rankle knows Ada's tasks only as threads; use `thread`",
        [RK_REFUSED_USE_BREAK] = (UNKNOWN_BREAKPOINT "`break`"),
        [RK_REFUSED_USE_TBREAK] = (UNKNOWN_BREAKPOINT "`tbreak`"),
        [RK_REFUSED_USE_TBREAK_OR_IGNORE] = (UNKNOWN_BREAKPOINT "`tbreak` or `ignore`"),
        [RK_REFUSED_NEEDS_STUB] = "it needs a remote stub; `trace` logs values and goes on",
        [RK_REFUSED_RUNS_BACKWARDS] =
            "Only a replay goes back, by `reverse-continue` and its like; see `rankle record`",
        [RK_REFUSED_DISPLAYS] = "Rankle keeps the displays; use `undisplay`",
        [RK_REFUSED_FOLLOWS_FORKS] =
            "Rankle follows a rank's children by itself while that has breakpoints; use `break`",
        [RK_REFUSED_RUN_CONTROL_SETTING] =
            "Rankle needs it as it is to stop and resume each rank; use `focus`",
    };
    return reasons[reason];
}

// Returns the words for a remark of @kind, with "%s" for its subject; NULL if it has more facts.
static const char *find_format(RkRemarkKind kind)
{
    switch (kind) {
    case RK_REMARK_TEXT:
        return "%s";
    case RK_REMARK_LEFT_OUT:
        return "Left out, since Rankle must do it: %s\n";
    case RK_REMARK_SAVED:
        return "Saved %s\n";
    case RK_REMARK_NO_VARIABLES:
        return "No variable is set.";
    case RK_REMARK_PYTHON_VALUE:
        return "<Python's, or from an earlier run>";
    case RK_REMARK_SYMBOLS_READ:
        return "All libraries' symbols are read now; try again.";
    case RK_REMARK_WITH_USAGE:
        return "Write: with SETTING [VALUE] -- COMMAND";
    case RK_REMARK_FRAME_APPLY_USAGE:
        return "Write: frame apply all | COUNT | level LEVEL... [FLAG...] COMMAND";
    case RK_REMARK_THREAD_APPLY_USAGE:
        return "Write: thread apply all COMMAND, or with numbers from `info threads` in place of "
               "all. `focus` chooses the ranks.";
    case RK_REMARK_THREAD_FIND_USAGE:
        return "Write: thread find REGULAR-EXPRESSION";
    case RK_REMARK_HANDLE_USAGE:
        return "Write: handle SIGNAL... ACTION...";
    case RK_REMARK_SECOND_THREAD_APPLY:
        return "Write only one `thread apply`.";
    case RK_REMARK_NEEDS_ALL_RANKS:
        return "`%s` cannot differ between ranks; `focus all` first.";
    case RK_REMARK_NEEDS_OWN_LINE:
        return "`%s` is for whole ranks, and cannot run under `with` or `apply`; type it by "
               "itself.";
    case RK_REMARK_SETTING_NEEDS_ALL_RANKS:
        return "That setting cannot differ between ranks; `focus all` first.";
    case RK_REMARK_QUALIFIED_THREAD:
        return "A thread has one number in its rank; `focus` chooses the rank.";
    case RK_REMARK_UNKNOWN_SIGNAL:
        return "'%s' is no signal or action; write it like: handle SIGUSR1 nostop pass";
    case RK_REMARK_NOT_IN_HISTORY:
        return "There is no $%s in this rank's history; `show values` lists it.";
    case RK_REMARK_PYTHON_IN_HISTORY:
        return "$%s was a Python value, too large or from an earlier run, and cannot be used here; "
               "write its expression again.";
    case RK_REMARK_OUTPUT_CUT:
        return "The output is cut short after 64 MiB; ask for its parts.";
    case RK_REMARK_NO_MEMORY_POSITION:
        return "No memory of this rank has been shown yet; give an address.";
    case RK_REMARK_MISSING_ARGUMENT:
        return "The command needs more arguments; `show user` shows it.";
    case RK_REMARK_NESTED_TOO_DEEPLY:
        return "Commands are nested too deeply; one may be running itself.";
    case RK_REMARK_LOOP_LIMIT:
        return "The loop is given up after a minute or 1 MiB of output.";
    case RK_REMARK_INTERRUPTED:
        return "Interrupted.";
    case RK_REMARK_RUNNING:
        return "Running; `halt` stops it.";
    case RK_REMARK_SCRIPT_ON_INFERIORS:
        return "In a script, `%s` would act on gdb's inferiors without Rankle's "
               "knowledge; " USE_PROMPT_OR_SOURCE;
    case RK_REMARK_SCRIPT_ON_ALL_RANKS:
        return "In a script, `%s` would act on all ranks of a gdb without Rankle's "
               "knowledge; " USE_PROMPT_OR_SOURCE;
    case RK_REMARK_SCRIPT_REPEATS_SHELL:
        return "In a script, `%s` would run once for each rank; " USE_PROMPT_OR_FOCUS;
    case RK_REMARK_SCRIPT_SHARES_FILE:
        return "In a script, `%s` might write all ranks to one file; " USE_PROMPT_OR_FOCUS;
    case RK_REMARK_SCRIPT_BEYOND_FOCUS:
        return "In a script, `%s` would change ranks that are not in focus; type it at the prompt, "
               "or `focus all`.";
    case RK_REMARK_NO_SUCH_THREAD:
    case RK_REMARK_THREAD_HAS_ENDED:
    case RK_REMARK_REFUSED:
    case RK_REMARK_CANNOT_READ:
    case RK_REMARK_CANNOT_WRITE:
        break;
    }
    return NULL;
}

static void describe_remark(const RkCommandRemark *remark, GString *text)
{
    const char *format = find_format(remark->kind),
               *subject = remark->subject ? remark->subject : "";
    if (format) {
        g_string_append_printf(text, format, subject);
    } else if (remark->kind == RK_REMARK_NO_SUCH_THREAD) {
        g_string_append_printf(text, "There is no thread %u or later.\n", remark->number);
    } else if (remark->kind == RK_REMARK_THREAD_HAS_ENDED) {
        g_string_append_printf(text, "Thread %u has ended.\n", remark->number);
    } else if (remark->kind == RK_REMARK_REFUSED) {
        g_string_append_printf(text, "gdb's `%s` cannot be used on a whole job: %s.", subject,
                               rk_refusal_reason_describe(remark->reason));
    } else {
        g_string_append_printf(text, "Cannot %s %s on %s: %s.",
                               remark->kind == RK_REMARK_CANNOT_READ ? "read" : "write", subject,
                               remark->host, g_strerror((int)remark->number));
    }
}

static void describe_output(const void *body, GString *text)
{
    const RkCommandOutput *command = body;
    for (size_t i = 0; i < rk_list_length(command->output); i++) {
        describe_remark(command->output->pdata[i], text);
    }
    for (size_t i = 0; i < rk_list_length(command->notes); i++) {
        if (text->len > 0 && text->str[text->len - 1] != '\n') {
            g_string_append_c(text, '\n');
        }
        describe_remark(command->notes->pdata[i], text);
    }
    g_string_truncate(text, strlen(g_strchomp(text->str)));
    rk_gpu_advice_append(text, command->gpu_advice);
}

static void describe_debugger_text(const void *body, GString *text)
{
    g_string_append(text, ((const RkDebuggerText *)body)->text);
}

const RkWording rk_command_wordings[] = {
    {&rk_debugger_text_schema, describe_debugger_text},
    {&rk_command_output_schema, describe_output},
    {NULL},
};
