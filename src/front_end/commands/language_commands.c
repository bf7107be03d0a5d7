#include "front_end/commands/language_commands.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/commands/block_lines.h"
#include "front_end/commands/gdb_commands.h"
#include "front_end/session/expressions.h"
#include "node/gdb/command_table.h"

const RkUserCommand *rk_user_command_match(const RkSession *session, const char *word)
{
    const RkUserCommand *found = rk_user_command_find(session->script, word);
    if (found || !*word || *rk_gdb_command_parse(word).name) {
        return found;
    }
    size_t count = 0;
    RK_FOREACH (const RkUserCommand, command, session->script->commands) {
        if (g_str_has_prefix(command->name, word)) {
            found = command;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

static void call_free(gpointer data)
{
    RkUserCall *call = data;
    g_strfreev(call->lines);
    g_strfreev(call->arguments);
    g_clear_pointer(&call->ranks, g_array_unref);
    g_free(call);
}

void rk_user_command_call(const RkInvocation *call, const RkUserCommand *command)
{
    RkReply *reply = call->reply;
    RkUserCall own = {g_strdupv(command->body), rk_arguments_split(call->arguments),
                      call->is_for_focus ? NULL : rk_selection_copy(call->ranks)};
    reply->calls = reply->calls ? reply->calls : g_ptr_array_new_with_free_func(call_free);
    g_ptr_array_add(reply->calls, g_memdup2(&own, sizeof own));
    reply->repeats = !g_strv_contains((const char **)command->body, "dont-repeat");
}

void rk_user_command_format(const RkUserCommand *command, GString *text)
{
    if (command->is_alias) {
        g_string_append_printf(text, "alias %s = %s\n", command->name, *command->body);
    } else {
        g_string_append_printf(text, "define %s\n", command->name);
        rk_block_lines_format(command->body, 2, text);
        g_string_append(text, "end\n");
    }
    if (command->help) {
        g_string_append_printf(text, "document %s\n%s\nend\n", command->name, command->help);
    }
}

bool rk_check_body(const RkInvocation *call, GError **error)
{
    if (!call->body) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "`%s` begins a block, and must be at the start of its line", call->name);
    }
    g_autoptr(GArray) lines = rk_text_matches(call->name, "define commands")
                                  ? rk_block_lines_parse(call->body, error)
                                  : g_array_new(false, false, 1);
    return lines != NULL;
}

static bool run_test(const RkInvocation *call, GError **error)
{
    if (!rk_check_body(call, error)) {
        return false;
    }
    call->reply->holding =
        rk_decide_condition(call->session, call->ranks, call->arguments, call->reply->answers);
    return true;
}

static bool check_name(const RkInvocation *call, const char *name, GError **error)
{
    if (!g_regex_match_simple("^[A-Za-z_][-A-Za-z_0-9]*$", name, 0, 0)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "write: define NAME, with one word of letters, digits, - and _");
    }
    if (rk_text_matches(name, "hook-* hookpost-*")) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "Rankle runs no hooks; `display` and `commands` act at each stop");
    }
    bool is_taken = call->is_command(name) || g_str_equal(rk_gdb_command_parse(name).name, name) ||
                    rk_text_matches(name, "else silent loop_break loop_continue");
    return !is_taken ||
           rk_fail(error, RK_ERROR_USAGE, "`%s` is a command already; choose another name", name);
}

static bool run_define(const RkInvocation *call, GError **error)
{
    if (!rk_check_body(call, error) || !check_name(call, call->arguments, error)) {
        return false;
    }
    rk_user_command_define(call->session->script, call->arguments, call->body);
    return true;
}

// gdb's own alias of `next` would resume ranks behind Rankle's back. Only one for a subcommand, as
// in `alias set print elms = set print elements`, is left to gdb.
static bool run_alias(const RkInvocation *call, GError **error)
{
    g_auto(GStrv) parts = g_regex_split_simple(
        "^(?:-a\\s+)?(?:--\\s+)?([A-Za-z_][-\\w]*)\\s*=\\s*(?=\\S)", call->arguments, 0, 0);
    if (g_strv_length(parts) != 3) {
        return rk_pass_call_to_gdb(call, error);
    }
    if (!check_name(call, parts[1], error)) {
        return false;
    }
    rk_user_command_define(call->session->script, parts[1], &parts[2])->is_alias = true;
    return true;
}

static bool run_document(const RkInvocation *call, GError **error)
{
    RkUserCommand *command = rk_user_command_find(call->session->script, call->arguments);
    if (!rk_check_body(call, error)) {
        return false;
    }
    if (!command) {
        return rk_fail(error, RK_ERROR_USAGE, "you have no command `%s`; `define` it first",
                       call->arguments);
    }
    g_free(command->help);
    command->help = *call->body ? g_strjoinv("\n", call->body) : NULL;
    return true;
}

const RkDebugCommand rk_language_commands[] = {
    {"if", "", "CONDITION",
     "Run the next lines in the ranks where it holds, and those after `else` in the others, up to "
     "`end`",
     run_test, RK_NEEDS_APP | RK_NEEDS_ARGUMENTS | RK_HAS_BODY},
    {"while", "", "CONDITION",
     "Repeat the lines up to `end` in each rank; they may use loop_break and loop_continue",
     run_test, RK_NEEDS_APP | RK_NEEDS_ARGUMENTS | RK_HAS_BODY},
    {"define", "", "NAME",
     "Make a command of the lines up to `end`; they may use $argc, $arg0 and so on", run_define,
     RK_NEEDS_ARGUMENTS | RK_HAS_BODY | RK_HAS_OWN_SCOPES},
    {"document", "", "NAME", "Give your command the lines up to `end` as its help", run_document,
     RK_NEEDS_ARGUMENTS | RK_HAS_BODY | RK_HAS_OWN_SCOPES},
    {"alias", "", "NAME = COMMAND [ARG...]", "Give a command another name", run_alias,
     RK_NEEDS_ARGUMENTS | RK_NEEDS_FULL_NAME | RK_HAS_OWN_SCOPES},
    {NULL},
};
