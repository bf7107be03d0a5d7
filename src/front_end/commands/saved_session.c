#include "front_end/commands/saved_session.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/commands/gdb_commands.h"
#include "front_end/commands/language_commands.h"
#include "front_end/commands/saved_breakpoints.h"
#include "front_end/session/kept_settings.h"
#include "front_end/session/rank_variables.h"
#include "front_end/session/requests.h"
#include "node/gdb/command_table.h"
#include "node/gdb/rank_file.h"

#include <stdio.h>
#include <string.h>

#define PURPOSE " for `source` at Rankle's prompt, or for `rankle debug -x`.\n"
#define BREAKPOINTS_HEADING "# Breakpoints" PURPOSE
#define SESSION_HEADING "# A session" PURPOSE

// A file that `save` has written may be renewed, unless a session would lose all but breakpoints.
static bool check_replaceable(const char *path, bool is_session, GError **error)
{
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    char first[sizeof BREAKPOINTS_HEADING] = "";
    bool is_free = !file || !fgets(first, sizeof first, file) ||
                   strcmp(first, BREAKPOINTS_HEADING) == 0 ||
                   (is_session && strcmp(first, SESSION_HEADING) == 0);
    if (file) {
        (void)fclose(file);
    }
    return is_free ||
           rk_fail(error, RK_ERROR_USAGE,
                   "%s exists, and `save %s` has not written it; remove it, or choose another name",
                   path, is_session ? "session" : "breakpoints");
}

static bool write_file(const RkSession *session, const char *name, bool is_session,
                       const GString *text, GError **error)
{
    g_autofree char *path = rk_rank_file_resolve(name, session->folder);
    if (!check_replaceable(path, is_session, error)) {
        return false;
    }
    // g_file_set_contents() would replace a link or a device. Told to write in place, GLib 2.74
    // leaves the end of a longer file.
    FILE *file = fopen(path, "we");
    bool is_written = file && fputs(text->str, file) >= 0;
    return (file && fclose(file) == 0 && is_written) ||
           rk_fail_errno(error, "cannot write %s", path);
}

static bool save_breakpoints(const RkInvocation *call, bool takes_only_traces, const char *name,
                             GError **error)
{
    g_autoptr(GString) text = g_string_new(BREAKPOINTS_HEADING);
    unsigned count = rk_breakpoints_format(call->session, takes_only_traces, text);
    if (count == 0) {
        return rk_fail(error, RK_ERROR_USAGE, "there is no %s to save",
                       takes_only_traces ? "tracepoint" : "breakpoint");
    }
    if (!write_file(call->session, name, false, text, error)) {
        return false;
    }
    RkBreakpointNotice notice = {takes_only_traces ? RK_BREAKPOINT_NOTICE_SAVED_TRACEPOINTS
                                                   : RK_BREAKPOINT_NOTICE_SAVED,
                                 .count = count, .detail = (char *)name};
    rk_selection_reply(NULL, &rk_breakpoint_notice_schema, &notice, call->reply->answers);
    return true;
}

// All ranks are written as $all, so that the file fits a job of another size.
static char *format_ranks(const RkSession *session, const RkSelection *ranks)
{
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    g_autofree char *whole = rk_selection_format(all, true, SIZE_MAX),
                    *text = rk_selection_format(ranks ? ranks : all, true, SIZE_MAX);
    return g_strdup(g_str_equal(text, whole) ? "$all" : text);
}

static void append_sets(const RkSession *session, GString *text)
{
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(session->sets), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next) {
        g_autofree char *ranks =
            rk_selection_format(g_hash_table_lookup(session->sets, name->data), true, SIZE_MAX);
        g_string_append_printf(text, "defset $%s %s\n", (char *)name->data,
                               *ranks ? ranks : "none");
    }
}

static void append_commands(const RkSession *session, const GPtrArray *commands, GString *text)
{
    RK_FOREACH (const RkKeptSetting, command, commands) {
        const char *arguments;
        g_autofree char *name = rk_take_word(command->line, &arguments),
                        *scope = format_ranks(session, command->ranks);
        g_string_append_printf(text, "%s %s::%s\n", name, scope, arguments);
    }
}

static bool save_session(const RkInvocation *call, const char *name, GError **error)
{
    RkSession *session = call->session;
    g_autoptr(GString) text = g_string_new(SESSION_HEADING);
    RK_FOREACH (const RkUserCommand, command, session->script->commands) {
        rk_user_command_format(command, text);
    }
    append_sets(session, text);
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    g_autoptr(GPtrArray) variables = rk_rank_variables_export(session, all, call->reply->answers);
    append_commands(session, variables, text);
    rk_breakpoints_format(session, false, text);
    // The radix, for one, would change how the lines above are read.
    append_commands(session, session->script->settings, text);
    RK_FOREACH (const RkDisplay, display, session->displays) {
        g_autofree char *scope = format_ranks(session, display->ranks);
        g_string_append_printf(text, "display %s::-defer %s\n", scope, display->arguments);
    }
    if (session->focus) {
        g_autofree char *focus = rk_selection_format(session->focus, true, SIZE_MAX);
        g_string_append_printf(text, "focus %s\n", focus);
    }
    if (!write_file(session, name, true, text, error)) {
        return false;
    }
    rk_session_say(call->reply->answers, NULL, false,
                   "Saved the session to %s; `source` or -x restores it.", name);
    return true;
}

bool rk_run_save(const RkInvocation *call, GError **error)
{
    RkGdbCommand file = {RK_GDB_WRITES_IMAGE};
    g_autofree char *what = rk_take_word(call->arguments, &file.arguments),
                    *name = rk_rank_file_take_name(&file, &(const char *){NULL}),
                    *line = g_strconcat("save ", call->arguments, NULL);
    bool is_session = g_str_has_prefix("session", what),
         takes_only_traces = g_str_has_prefix("tracepoints", what);
    if (!is_session && rk_gdb_command_parse(line).kind == RK_GDB_ONCE) {
        return rk_pass_to_gdb(call, line, error);
    }
    if (!*name || !(is_session || takes_only_traces || g_str_has_prefix("breakpoints", what))) {
        return rk_fail(error, RK_ERROR_USAGE, "write: save session FILE, or save breakpoints FILE");
    }
    return is_session ? save_session(call, name, error)
                      : save_breakpoints(call, takes_only_traces, name, error);
}
