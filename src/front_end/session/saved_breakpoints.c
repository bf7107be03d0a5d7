#include "front_end/session/saved_breakpoints.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "front_end/session/breakpoint_commands.h"
#include "front_end/session/gdb_commands.h"
#include "node/gdb/command_table.h"
#include "node/gdb/rank_file.h"

#include <string.h>

static RkSelection *list_live_ranks(const RkSession *session)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    return rk_selection_in(all, "stopped running");
}

// Returns what the live ranks answer to the steering @operation on @breakpoint.
static RkAnswers *ask(RkSession *session, const RkBreakpoint *breakpoint, const char *operation)
{
    g_autoptr(RkSelection) live = list_live_ranks(session);
    RkAnswers *answers = rk_answers_new();
    rk_session_steer(session, live,
                     json_pack("{s:s, s:O}", "op", operation, "number",
                               json_object_get(breakpoint->description, "number")),
                     answers);
    return answers;
}

// Returns the ranks to write before "::", or NULL if there are none. They are always written, since
// the focus may be any when the file is read. A rank that has used a temporary breakpoint up, or
// has left a watchpoint's scope, is not among them.
static char *format_scope(RkSession *session, const RkBreakpoint *breakpoint)
{
    g_autoptr(RkAnswers) counts = ask(session, breakpoint, "count");
    g_autoptr(RkSelection) having = rk_selection_new();
    RK_FOREACH (const RkAnswer, count, counts->items) {
        rk_selection_add(having, rk_apps_find(session->apps, count->app), count->ranks);
    }
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps),
                           live = list_live_ranks(session),
                           lacking = rk_selection_subtract(live, having);
    if (!breakpoint->ranks && lacking->len == 0) {
        return g_strdup("$all");
    }
    g_autoptr(RkSelection) ranks =
        rk_selection_subtract(breakpoint->ranks ? breakpoint->ranks : all, lacking);
    return ranks->len > 0 ? rk_selection_format(ranks, true, SIZE_MAX) : NULL;
}

static void append_ignore_counts(RkSession *session, const RkBreakpoint *breakpoint, GString *text)
{
    g_autoptr(RkAnswers) counts = ask(session, breakpoint, "ignored");
    RK_FOREACH (const RkAnswer, count, counts->items) {
        g_autofree char *ranks = rk_rank_set_format(count->ranks);
        const RkApp *app = count->error ? NULL : rk_apps_find(session->apps, count->app);
        if (!app) {
            g_string_append_printf(text, "# The ignore count of ranks %s is not known.\n", ranks);
        } else if (rk_rank_set_count(count->ranks) == app->size) {
            g_string_append_printf(text, "ignore $%s::$bpnum %s\n", app->name, count->text);
        } else {
            g_string_append_printf(text, "ignore $%s{%s}::$bpnum %s\n", app->name, ranks,
                                   count->text);
        }
    }
}

// Returns false if no rank has the breakpoint any more.
static bool append_breakpoint(RkSession *session, const RkBreakpoint *breakpoint, GString *text)
{
    g_autofree char *scope = format_scope(session, breakpoint),
                    *arguments = rk_breakpoint_format_arguments(breakpoint, true);
    if (!scope) {
        return false;
    }
    g_string_append_printf(text, "%s %s::%s\n", rk_breakpoint_command_name(breakpoint), scope,
                           arguments);
    append_ignore_counts(session, breakpoint, text);
    if (breakpoint->is_disabled) {
        g_string_append(text, "disable $bpnum\n");
    }
    return true;
}

static bool save(const RkInvocation *call, bool takes_only_traces, const char *name, GError **error)
{
    RkSession *session = call->session;
    g_autoptr(GString) text =
        g_string_new("# Breakpoints for `source` at Rankle's prompt, or for `rankle debug -x`.\n");
    unsigned count = 0;
    RK_FOREACH (const RkBreakpoint, breakpoint, session->breakpoints) {
        if (!takes_only_traces || json_object_get(breakpoint->description, "trace")) {
            count += append_breakpoint(session, breakpoint, text);
        }
    }
    const char *noun = takes_only_traces ? "tracepoint" : "breakpoint";
    if (count == 0) {
        return rk_fail(error, RK_ERROR_USAGE, "there is no %s to save", noun);
    }
    g_autofree char *path = rk_rank_file_resolve(name, session->folder);
    if (!g_file_set_contents_full(path, text->str, (gssize)text->len, G_FILE_SET_CONTENTS_NONE,
                                  0666, error)) {
        return false;
    }
    rk_session_say(call->reply->answers, NULL, false, "Saved %u %s%s to %s.", count, noun,
                   count == 1 ? "" : "s", name);
    return true;
}

bool rk_run_save(const RkInvocation *call, GError **error)
{
    g_autofree char *line = g_strconcat("save ", call->arguments, NULL);
    if (rk_gdb_command_parse(line).kind == RK_GDB_ONCE) {
        return rk_pass_to_gdb(call, line, error);
    }
    RkGdbCommand file = {RK_GDB_WRITES_IMAGE};
    g_autofree char *what = rk_take_word(call->arguments, &file.arguments),
                    *name = rk_rank_file_take_name(&file, &(const char *){NULL});
    bool takes_only_traces = g_str_has_prefix("tracepoints", what);
    if (!*name || !(takes_only_traces || g_str_has_prefix("breakpoints", what))) {
        return rk_fail(error, RK_ERROR_USAGE, "write: save breakpoints FILE");
    }
    return save(call, takes_only_traces, name, error);
}
