/* look_commands.c: stacks, frames, values and the verdict. */
#include "front_end/session/breakpoint_commands.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/compare_commands.h"
#include "front_end/session/expressions.h"
#include "front_end/session/gdb_commands.h"
#include "front_end/session/inspection.h"
#include "front_end/session/value_stats.h"
#include "node/gdb/command_table.h"

#include <string.h>

static void ask(const RkInvocation *call, const char *operation, const char *text, int number)
{
    rk_session_ask_stopped(
        call->session, call->ranks,
        json_pack("{s:s, s:s, s:i}", "op", operation, "text", text, "number", number),
        call->reply->answers);
}

static RkGdbCommandKind find_gdb_kind(const RkInvocation *call)
{
    g_autofree char *line = g_strjoin(" ", call->name, call->arguments, NULL);
    return rk_gdb_command_parse(line).kind;
}

// Serves print, output and display. Only print's value enters each rank's history.
static bool run_print(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    if (g_str_equal(call->name, "print")) {
        g_autofree char *expression = rk_expression_rewrite(call->arguments);
        ask(call, "print", expression, 0);
    } else {
        rk_evaluate(call->session, call->ranks, call->arguments, call->reply->answers);
    }
    call->reply->summary = rk_summarise_numbers(call->reply->answers, call->session->apps->len > 1);
    return true;
}

static bool run_values(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    if (*call->arguments) {
        rk_evaluate(call->session, call->ranks, call->arguments, call->reply->answers);
    } else {
        rk_answers_add_all(call->reply->answers, call->session->values);
    }
    return call->reply->is_whole = true;
}

static bool run_examine(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    g_autofree char *line = g_strconcat("x ", call->arguments, NULL);
    ask(call, "command", line, 0);
    return true;
}

static bool run_assign(const RkInvocation *call, GError **error)
{
    const char *value;
    g_autofree char *name = rk_take_word(call->arguments, &value),
                    *line = g_strdup_printf("set var %s = %s", name, value);
    if (!*value) {
        return rk_fail(error, RK_ERROR_USAGE, "write: assign NAME VALUE");
    }
    ask(call, "command", line, 0);
    return true;
}

static bool run_display(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    RkSession *session = call->session;
    if (*call->arguments) {
        RkDisplay display = {++session->last_display, g_strdup(call->arguments),
                             call->is_everywhere ? NULL : rk_selection_copy(call->ranks)};
        g_ptr_array_add(session->displays, g_memdup2(&display, sizeof display));
        return run_print(call, error);
    }
    RK_FOREACH (const RkDisplay, display, session->displays) {
        rk_session_say(call->reply->answers, display->ranks, false, "%u: %s", display->number,
                       display->arguments);
    }
    return true;
}

static bool run_undisplay(const RkInvocation *call, GError **error)
{
    GPtrArray *displays = call->session->displays;
    guint before = displays->len;
    for (size_t i = before; i-- > 0;) {
        if (!*call->arguments || ((RkDisplay *)displays->pdata[i])->number ==
                                     g_ascii_strtoull(call->arguments, NULL, 10)) {
            g_ptr_array_remove_index(displays, i);
        }
    }
    return displays->len < before ||
           rk_fail(error, RK_ERROR_USAGE, "there is no such display; `display` lists them");
}

static bool parse_count(const char *text, int fallback, int *count)
{
    guint64 number = fallback;
    bool ok = !*text || g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT32 / 2, &number, NULL);
    *count = (int)number;
    return ok;
}

void rk_remember_places(const RkInvocation *call)
{
    rk_session_remember_frames(call->session, call->reply->answers);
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
        return rk_tell_of_script(call, rest, error);
    }
    if (g_str_equal(word, "gpu")) {
        return rk_list_gpu(call, rest, error);
    }
    if (g_str_has_prefix("breakpoints", word) || g_str_has_prefix("watchpoints", word)) {
        return rk_list_breakpoints(call, rest, error);
    }
    if (strlen(topic) > 1 && g_str_has_prefix("threads", topic)) {
        rk_session_list(call->session, call->ranks, RK_LIST_THREADS, call->reply->answers);
    } else if (rk_text_matches(topic, "call calls")) {
        rk_session_list(call->session, call->ranks, RK_LIST_CALLS, call->reply->answers);
    } else if (rk_text_matches(topic, "lo loc local locals ar arg args")) {
        ask(call, "command", *topic == 'l' ? "info locals" : "info args", 0);
    } else {
        return rk_pass_call_to_gdb(call, error);
    }
    return true;
}

static bool run_variables(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    g_autofree char *line = g_strconcat("info ", call->name, NULL);
    ask(call, "command", line, 0);
    return true;
}

// Serves backtrace, why and queues.
static bool run_report(const RkInvocation *call, GError **error)
{
    RkRenderOptions options = call->session->options.render;
    options.all_frames =
        rk_text_matches(call->arguments, "-all --all-frames") || g_str_equal(call->name, "queues");
    bool is_tree = g_str_equal(call->name, "backtrace");
    if (is_tree && *call->arguments && !options.all_frames) {
        return rk_pass_call_to_gdb(call, error);
    }
    g_autoptr(RkSelection) live = rk_selection_in(call->ranks, "stopped running");
    RK_FOREACH_VALUE (const RkPart, part, live) {
        // Whom a rank waits for is a matter of the whole job.
        g_autoptr(RkRankSet) all = rk_app_all_ranks(part->app);
        g_autoptr(RkReport) report = rk_app_look(part->app, is_tree ? part->ranks : all,
                                                 options.all_frames && is_tree, error);
        if (!report) {
            return false;
        }
        const RkJobHistory *job = rk_watch_find_job(part->app->watch, part->app->job);
        g_autofree char *text =
            is_tree ? rk_render_tree(report, &options)
            : g_str_equal(call->name, "why")
                ? rk_render_verdict(report, &options)
                : rk_render_queues(report, part->ranks, job && job->in_mpi, &options);
        g_autofree char *titled =
            live->len > 1 ? g_strdup_printf("$%s: %s", part->app->name, text) : g_strdup(text);
        rk_answers_add(call->reply->answers,
                       &(RkAnswer){part->ranks, g_strchomp(titled), .app = part->app->name});
    }
    call->reply->is_report = call->reply->is_rendered = true;
    return live->len > 0 ||
           rk_fail(error, RK_ERROR_USAGE, "no rank in focus is stopped or running");
}

const RkDebugCommand rk_look_commands[] = {
    {"backtrace", "bt where", "[-all | COUNT | full]",
     "Show the stacks as one tree; with COUNT or full, gdb's own", run_report, RK_NEEDS_APP},
    {"why", "", "", "Give the verdict: who waits for whom, and why", run_report, RK_NEEDS_APP},
    {"queues", "", "", "List the pending MPI operations", run_report, RK_NEEDS_APP},
    {"frame", "f", "[LEVEL | FUNCTION | FILE:LINE]", "Show or select a frame", run_frame,
     RK_NEEDS_APP},
    {"up", "", "[COUNT]", "Select the caller's frame", run_frame, RK_NEEDS_APP | RK_REPEATS},
    {"down", "dow", "[COUNT]", "Select the callee's frame", run_frame, RK_NEEDS_APP | RK_REPEATS},
    {"thread", "t", "[NUMBER]", "List each rank's threads, or select one", run_thread,
     RK_NEEDS_APP},
    {"list", "l", "[LINE | FUNCTION]", "Show the source", run_list, RK_NEEDS_APP},
    {"print", "p inspect", "[/FORMAT] EXPRESSION",
     "Show a value, or a slice such as v[3..10]; many numbers are summarised", run_print,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"output", "", "[/FORMAT] EXPRESSION", "The same, without keeping the value as $, $1 and so on",
     run_print, RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"values", "", "[EXPRESSION]", "List every rank's value, or the last answers in full",
     run_values},
    {"x", "", "[/FORMAT] [ADDRESS]", "Show memory, or each rank's next", run_examine, RK_NEEDS_APP},
    {"assign", "", "NAME VALUE", "Change a variable, as `set var` does", run_assign,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"display", "disp", "[[/FORMAT] EXPRESSION]",
     "Print a value at every stop of the ranks in focus", run_display, RK_NEEDS_APP},
    {"undisplay", "", "[NUMBER]", "Stop printing it", run_undisplay},
    {"locals", "", "", "Show the local variables", run_variables, RK_NEEDS_APP},
    {"args", "", "", "Show the function's arguments", run_variables, RK_NEEDS_APP},
    {"info", "i", "break | threads | locals | args | calls | gpu WHAT | ...",
     "List breakpoints, threads, variables or the line's calls; the rest is gdb's", run_info,
     RK_NEEDS_ARGUMENTS},
    {NULL},
};
