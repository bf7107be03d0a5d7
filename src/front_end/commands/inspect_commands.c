/* inspect_commands.c: the commands about frames, threads and source, and the table of all commands
 * that inspect ranks. */
#include "common/base/error.h"
#include "common/base/text.h"
#include "front_end/commands/breakpoint_commands.h"
#include "front_end/commands/compare_commands.h"
#include "front_end/commands/gdb_commands.h"
#include "front_end/commands/gpu_commands.h"
#include "front_end/commands/print_commands.h"
#include "front_end/commands/report_commands.h"
#include "front_end/session/expressions.h"
#include "front_end/session/inspection.h"
#include "front_end/session/source_files.h"
#include "node/gdb/command_table.h"

#include <string.h>

static RkGdbCommandKind find_gdb_kind(const RkInvocation *call)
{
    g_autofree char *line = g_strjoin(" ", call->name, call->arguments, NULL);
    return rk_gdb_command_parse(line).kind;
}

static bool parse_count(const char *text, int fallback, int *count)
{
    guint64 number = fallback;
    bool ok = !*text || g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT32 / 2, &number, NULL);
    *count = (int)number;
    return ok;
}

// Serves frame, up and down.
static bool run_frame(const RkInvocation *call, GError **error)
{
    bool is_frame = g_str_equal(call->name, "frame");
    bool has_keyword =
        rk_text_matches(call->arguments, "function* level*") && strchr(call->arguments, ' ');
    const char *which = has_keyword ? strchr(call->arguments, ' ') + 1 : call->arguments;
    int count;
    RkSelectFrame request;
    if (parse_count(which, !is_frame, &count)) {
        request =
            (RkSelectFrame){is_frame && *call->arguments ? RK_FRAME_AT_LEVEL : RK_FRAME_OUTWARDS,
                            g_str_equal(call->name, "down") ? -count : count};
    } else if (!is_frame) {
        return rk_fail(error, RK_ERROR_USAGE, "write: %s [COUNT]", call->name);
    } else if (find_gdb_kind(call) == RK_GDB_FRAME_APPLY) {
        return rk_pass_call_to_gdb(call, error);
    } else {
        request = (RkSelectFrame){RK_FRAME_AT_PLACE, .place = (char *)which};
    }
    rk_session_select_frame(call->session, call->ranks, &request, call->reply->answers);
    return true;
}

static bool run_thread(const RkInvocation *call, GError **error)
{
    int number;
    if (!parse_count(call->arguments, 0, &number)) {
        return find_gdb_kind(call) == RK_GDB_SELECTS
                   ? rk_fail(error, RK_ERROR_USAGE,
                             "write: thread NUMBER, with one from `info threads`; `focus` chooses "
                             "the ranks")
                   : rk_pass_call_to_gdb(call, error);
    }
    if (*call->arguments) {
        rk_session_select_thread(call->session, call->ranks, number, call->reply->answers);
    } else {
        rk_session_list(call->session, call->ranks, RK_LIST_THREADS, call->reply->answers);
    }
    return true;
}

static bool run_list(const RkInvocation *call, GError **error)
{
    int line;
    if (!parse_count(call->arguments, 0, &line)) {
        call->reply->repeats = false;
        return rk_pass_call_to_gdb(call, error);
    }
    call->reply->repeats = line == 0;
    rk_session_list_source(call->session, call->ranks, line, call->reply->answers);
    return true;
}

static bool run_info(const RkInvocation *call, GError **error)
{
    const char *topic = call->arguments, *rest;
    g_autofree char *word = rk_take_word(topic, &rest);
    if (g_str_equal(word, "script")) {
        return rk_show_script(call, rest, error);
    }
    if (g_str_equal(word, "gpu")) {
        return rk_list_gpu(call, rest, error);
    }
    if (g_str_has_prefix("breakpoints", word) || g_str_has_prefix("watchpoints", word)) {
        return rk_list_breakpoints(call, rest, error);
    }
    if (strlen(topic) > 1 && g_str_has_prefix("threads", topic)) {
        rk_session_list(call->session, call->ranks, RK_LIST_THREADS, call->reply->answers);
    } else if (rk_text_matches(topic, "task tasks")) {
        rk_session_list(call->session, call->ranks, RK_LIST_TASKS, call->reply->answers);
    } else if (rk_text_matches(topic, "call calls")) {
        rk_session_list(call->session, call->ranks, RK_LIST_CALLS, call->reply->answers);
    } else if (rk_text_matches(topic, "lo loc local locals ar arg args")) {
        rk_ask_variables(call->session, call->ranks,
                         *topic == 'l' ? RK_VARIABLE_LIST_LOCALS : RK_VARIABLE_LIST_ARGUMENTS, "",
                         call->reply->answers);
    } else {
        return rk_pass_call_to_gdb(call, error);
    }
    return true;
}

const RkDebugCommand rk_inspect_commands[] = {
    {"backtrace", "bt where", "[-all | COUNT | full]",
     "Show the stacks as one tree; with COUNT or full, gdb's own", rk_run_backtrace, RK_NEEDS_APP},
    {"why", "", "", "Give the verdict: who waits for whom, and why", rk_run_why, RK_NEEDS_APP},
    {"queues", "", "", "List the pending MPI operations", rk_run_queues, RK_NEEDS_APP},
    {"frame", "f", "[LEVEL | FUNCTION | FILE:LINE]", "Show or select a frame", run_frame,
     RK_NEEDS_APP},
    {"up", "", "[COUNT]", "Select the caller's frame", run_frame, RK_NEEDS_APP | RK_REPEATS},
    {"down", "dow", "[COUNT]", "Select the callee's frame", run_frame, RK_NEEDS_APP | RK_REPEATS},
    {"thread", "t", "[NUMBER]", "List each rank's threads, or select one", run_thread,
     RK_NEEDS_APP},
    {"list", "l", "[LINE | FUNCTION]", "Show the source", run_list, RK_NEEDS_APP},
    {"print", "p inspect", "[/FORMAT] EXPRESSION",
     "Show a value, or a slice such as v[3..10]; many numbers are summarised", rk_run_print,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"output", "", "[/FORMAT] EXPRESSION", "The same, without keeping the value as $, $1 and so on",
     rk_run_print, RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"values", "", "[EXPRESSION]",
     "List every rank's value without cutting it short, or the last answers in full",
     rk_run_values},
    {"x", "", "[/FORMAT] [ADDRESS]", "Show memory, or each rank's next", rk_run_examine,
     RK_NEEDS_APP},
    {"heap", "", "POINTER", "Say which block a pointer or array is in, and who allocated it",
     rk_run_heap, RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"assign", "", "NAME VALUE", "Change a variable, as `set var` does", rk_run_assign,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"display", "disp", "[[-defer] [/FORMAT] EXPRESSION]",
     "Print a value at every stop of the ranks in focus; with -defer, not yet now", rk_run_display,
     RK_NEEDS_APP},
    {"undisplay", "", "[NUMBER]", "Stop printing it", rk_run_undisplay},
    {"locals", "", "", "Show the local variables", rk_run_variables, RK_NEEDS_APP},
    {"args", "", "", "Show the function's arguments", rk_run_variables, RK_NEEDS_APP},
    {"info", "i", "break | threads | tasks | locals | args | calls | gpu WHAT | ...",
     "List breakpoints, threads, asyncio's tasks, variables or the line's calls; the rest is gdb's",
     run_info, RK_NEEDS_ARGUMENTS},
    {NULL},
};
