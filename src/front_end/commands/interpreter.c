#include "front_end/commands/interpreter.h"

#include "common/base/error.h"
#include "front_end/commands/command_list.h"
#include "front_end/commands/compare_commands.h"
#include "front_end/commands/completion.h"
#include "front_end/commands/gdb_commands.h"
#include "front_end/commands/language_commands.h"
#include "front_end/commands/replies.h"
#include "front_end/session/set_syntax.h"
#include "front_end/session/transcript.h"
#include "node/gdb/command_blocks.h"
#include "node/gdb/command_table.h"

#include <string.h>

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"

// Takes "SET::" out of @arguments, and sets @scope to the text of that set. It may follow a
// format, or the `var` of `set var`.
static char *take_scope(const char *arguments, char **scope)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^((?:/\\w+|var|variable)\\s+)?((?:(?:\\$\\w++(?:\\{" RK_SET_CONTENTS
                    "*\\})?|\\d++(?:-\\d++)?),?)+)::(?|\"(.*)\"$|(.*))",
                    0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, arguments, 0, &match)) {
        return g_strdup(arguments);
    }
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    *scope = g_strdup(parts[2]);
    return g_strconcat(parts[1], parts[3], NULL);
}

static bool run_command(const RkDebugCommand *command, const RkInvocation *call, GError **error)
{
    if (command->flags & RK_NEEDS_APP && call->session->apps->len == 0) {
        return rk_fail(error, RK_ERROR_USAGE, RK_NO_APP_YET);
    }
    if (command->flags & RK_NEEDS_ARGUMENTS && !*call->arguments) {
        return rk_fail(error, RK_ERROR_USAGE, "write: %s %s", command->name, command->usage);
    }
    call->reply->repeats = command->flags & RK_REPEATS;
    RkSession *session = call->session;
    uint32_t next_breakpoint = session->last_breakpoint + 1;
    bool ok = command->run(call, error);
    if (command->flags & RK_SETS_BPNUM) {
        session->script->first_set = next_breakpoint;
        session->script->last_set = session->bpnum;
    }
    return ok;
}

static bool run_line(const RkInvocation *call, const char *line, GError **error)
{
    RkSession *session = call->session;
    if (call->depth >= RK_MAX_NESTING) {
        return rk_fail(error, RK_ERROR_USAGE, "commands are nested too deeply in that line");
    }
    g_autofree char *word = g_strndup(line, strspn(line, WORD_CHARACTERS)), *set = NULL;
    const RkDebugCommand *command =
        rk_user_command_find(session->script, word)
            ? NULL
            : rk_debug_command_find(call->body ? rk_gdb_command_parse(word).name : word);
    const RkUserCommand *defined = command ? NULL : rk_user_command_match(session, word);
    // If the command fails, a later `disable $bpnum` must not act on the previous breakpoint.
    if (command && command->flags & RK_SETS_BPNUM) {
        session->bpnum = 0;
    }
    const char *rest = line + strlen(word);
    rest += strspn(rest, " \t");
    g_autofree char *arguments =
        command && command->flags & RK_HAS_OWN_SCOPES ? g_strdup(rest) : take_scope(rest, &set);
    g_autoptr(RkSelection) scope =
        set ? rk_selection_parse(set, session->apps, session->sets, error) : NULL;
    if (set && !scope) {
        return false;
    }
    RkInvocation own = *call;
    own.name = command ? command->name : word;
    own.arguments = arguments;
    own.depth++;
    if (scope) {
        own.ranks = scope;
        own.is_everywhere = g_str_equal(set, "$all");
        own.has_scope = true;
        own.is_for_focus = false;
    }
    if (defined && defined->is_alias) {
        g_autofree char *meant = g_strjoin(" ", *defined->body, arguments, NULL);
        return rk_invocation_run_line(&own, g_strchomp(meant), error);
    }
    if (defined) {
        rk_user_command_call(&own, defined);
        return true;
    }
    return command ? run_command(command, &own, error)
           : scope ? rk_pass_call_to_gdb(&own, error)
                   : rk_pass_to_gdb(&own, line, error);
}

// gdb's own $bpnum would have gdb's number for the breakpoint.
static char *expand_bpnum(const RkSession *session, const char *line)
{
    if (!session->bpnum || !strstr(line, "$bpnum")) {
        return g_strdup(line);
    }
    g_autoptr(GRegex) regex = g_regex_new(RK_SKIP_QUOTED "\\$bpnum\\b", 0, 0, NULL);
    g_autofree char *number = g_strdup_printf("%u", session->bpnum);
    return g_regex_replace_literal(regex, line, -1, 0, number, 0, NULL);
}

// Runs @line, which is neither empty nor a comment, on @ranks or with NULL on all.
static bool interpret(RkSession *session, const RkSelection *ranks, const char *line, char **body,
                      bool is_batch, RkReply *reply, GError **error)
{
    rk_transcript_add_command(session, line);
    // A copy, since the command may change the focus.
    g_autoptr(RkSelection) own =
        ranks ? rk_selection_copy(ranks) : rk_selection_new_whole(session->apps);
    RkInvocation call = {session,
                         "",
                         line,
                         own,
                         .is_everywhere = !ranks,
                         .reply = reply,
                         .is_for_focus = ranks == session->focus,
                         .body = body,
                         .is_batch = is_batch,
                         .run_line = run_line,
                         .is_command = rk_is_debug_command,
                         .complete = rk_session_complete};
    g_autofree char *expanded = expand_bpnum(session, line);
    return rk_comparison_state_is_in_block(session->comparing)
               ? rk_comparison_state_take_line(&call, error)
               : run_line(&call, expanded, error);
}

RkReply rk_session_run_block(RkSession *session, const RkSelection *ranks, const char *line,
                             char **body, bool is_batch)
{
    RkReply reply = rk_reply_begin(session);
    g_autofree char *clean = g_strstrip(g_utf8_make_valid(line, -1));
    g_autoptr(GError) error = NULL;
    bool ok =
        !*clean || *clean == '#' ||
        interpret(session, ranks ? ranks : session->focus, clean, body, is_batch, &reply, &error);
    rk_reply_finish(&reply, session, ok ? NULL : error);
    return reply;
}

RkReply rk_session_run_line(RkSession *session, const RkSelection *ranks, const char *line,
                            bool is_batch)
{
    return rk_session_run_block(session, ranks, line, NULL, is_batch);
}
