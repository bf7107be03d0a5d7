#include "front_end/commands/command_list.h"

#include "common/base/duration.h"
#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/commands/command_file.h"
#include "front_end/commands/compare_commands.h"
#include "front_end/commands/gdb_commands.h"
#include "front_end/commands/language_commands.h"
#include "front_end/commands/logging.h"
#include "front_end/commands/next_run.h"
#include "front_end/commands/shell_commands.h"
#include "front_end/session/expressions.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/requests.h"
#include "node/gdb/command_table.h"
#include "node/gdb/rank_file.h"

#include <string.h>

static bool run_gdb(const RkInvocation *call, GError **error)
{
    return rk_pass_to_gdb(call, call->arguments, error);
}

static bool run_set(const RkInvocation *call, GError **error)
{
    const char *rest;
    g_autofree char *word = rk_take_word(call->arguments, &rest),
                    *line = g_strconcat("set ", call->arguments, NULL);
    if (g_str_equal(word, "timeout")) {
        return rk_duration_parse(rest, &call->session->options.timeout_us, error);
    }
    if (g_str_equal(word, "trace-commands")) {
        return rk_logging_set_tracing(call, rest, error);
    }
    if (g_str_equal(word, "error")) {
        return rk_set_tolerance(call, rest, error);
    }
    if (rk_text_matches(word, "var variable")) {
        rk_ask_variables(call->session, call->ranks, RK_VARIABLE_ASSIGN, rest,
                         call->reply->answers);
        return true;
    }
    RkGdbCommand command = rk_gdb_command_parse(line);
    if (rk_is_for_next_run(&command)) {
        return rk_set_for_next_run(call, &command, error);
    }
    return g_str_equal(command.name, "set logging")
               ? rk_logging_configure(call, command.arguments, error)
               : rk_pass_to_gdb(call, line, error);
}

// The commands that `gdb source` has defined are gdb's to show.
static bool run_show(const RkInvocation *call, GError **error)
{
    const char *name;
    g_autofree char *topic = rk_take_word(call->arguments, &name);
    g_autoptr(GString) text = g_string_new(NULL);
    RK_FOREACH_VALUE (const RkAppRanks, part, call->ranks) {
        if (g_str_equal(topic, "args") && part->app->plan.argv) {
            g_autofree char *words = g_strjoinv(" ", part->app->plan.argv);
            g_string_append_printf(text, "`run` starts $%s with: %s\n", part->app->name, words);
        }
    }
    RK_FOREACH (const RkUserCommand, command, call->session->script->commands) {
        if (g_str_equal(topic, "user") && (!*name || g_str_equal(name, command->name))) {
            rk_user_command_format(command, text);
        }
    }
    if (text->len == 0) {
        return rk_pass_call_to_gdb(call, error);
    }
    rk_session_say(call->reply->answers, NULL, false, "%s", text->str);
    return true;
}

static bool run_complete(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    const char *line = call->arguments, *space = strrchr(line, ' ');
    g_autoptr(GPtrArray) words = call->complete(call->session, line);
    g_autoptr(GString) text = g_string_new(NULL);
    RK_FOREACH (const char, word, words) {
        g_string_append_printf(text, "%.*s%s\n", space ? (int)(space + 1 - line) : 0, line, word);
    }
    if (text->len > 0) {
        rk_session_say(call->reply->answers, NULL, false, "%s", text->str);
    }
    return true;
}

static bool run_source(const RkInvocation *call, GError **error)
{
    RkGdbCommand file = {RK_GDB_WRITES_IMAGE, .arguments = call->arguments};
    g_autofree char *name = rk_rank_file_take_name(&file, &(const char *){NULL}),
                    *path = rk_rank_file_resolve(name, call->session->folder);
    return (call->reply->script = rk_command_file_read(path, error)) != NULL;
}

static bool run_quit(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    rk_session_quit(call->session);
    return true;
}

static bool run_help(const RkInvocation *call, GError **error);

static const RkDebugCommand other_commands[] = {
    {"set", "",
     "var NAME = VALUE | timeout TIME | error [absolute | relative] X | logging ... | ...",
     "Change a variable, batch mode's deadline, a tolerance, or a setting of gdb's", run_set,
     RK_NEEDS_ARGUMENTS},
    {"show", "", "user [NAME] | values | convenience | ...",
     "Show the commands that you have defined; the rest is gdb's", run_show, RK_NEEDS_FULL_NAME},
    {"complete", "", "LINE", "List what the Tab key would offer after LINE", run_complete,
     RK_NEEDS_FULL_NAME | RK_HAS_OWN_SCOPES},
    {"gdb", "", "COMMAND", "Send COMMAND to gdb, as happens to any that is not listed here",
     run_gdb, RK_NEEDS_ARGUMENTS},
    {"source", "", "FILE", "Run the commands in FILE", run_source, RK_NEEDS_ARGUMENTS},
    {"shell", "", "COMMAND", "Run COMMAND on this host, once; also written !COMMAND", rk_run_shell,
     RK_NEEDS_ARGUMENTS | RK_HAS_OWN_SCOPES},
    {"make", "", "[ARG...]", "Run make on this host, once", rk_run_shell, RK_HAS_OWN_SCOPES},
    {"pipe", "", "[-d DELIMITER] COMMAND | SHELL-COMMAND",
     "Give all ranks' answers to one shell command", rk_run_pipe, RK_NEEDS_ARGUMENTS},
    {"eval", "", "\"FORMAT\", EXPRESSION...",
     "Make a command from each rank's values as printf does, and run it there", rk_run_eval,
     RK_NEEDS_APP | RK_NEEDS_ARGUMENTS},
    {"help", "h", "[COMMAND]", "List the commands, or explain one", run_help},
    {"quit", "q exit", "", "Leave. A launched job is ended; an attached one runs on", run_quit},
    {NULL},
};

const RkChapter rk_debug_chapters[] = {
    {"Applications", rk_app_commands},
    {"Sets of ranks", rk_set_commands},
    {"Running", rk_run_control_commands},
    {"Breakpoints", rk_breakpoint_commands},
    {"Looking", rk_inspect_commands},
    {"GPUs", rk_gpu_commands},
    {"Comparing", rk_compare_commands},
    {"Blocks", rk_language_commands},
    {"Other", other_commands},
    {NULL},
};

GPtrArray *rk_debug_commands_starting_with(const char *prefix)
{
    GPtrArray *commands = g_ptr_array_new();
    for (size_t i = 0; rk_debug_chapters[i].title; i++) {
        for (const RkDebugCommand *command = rk_debug_chapters[i].commands; command->name;
             command++) {
            if (g_str_has_prefix(command->name, prefix)) {
                g_ptr_array_add(commands, (gpointer)command);
            }
        }
    }
    return commands;
}

static const RkDebugCommand *find_exactly(const char *word)
{
    g_autoptr(GPtrArray) all = rk_debug_commands_starting_with("");
    RK_FOREACH (const RkDebugCommand, command, all) {
        if (g_str_equal(command->name, word) || rk_text_matches(word, command->aliases)) {
            return command;
        }
    }
    return NULL;
}

bool rk_is_debug_command(const char *word)
{
    return find_exactly(word) != NULL;
}

const RkDebugCommand *rk_debug_command_find(const char *word)
{
    const RkDebugCommand *found = find_exactly(word);
    if (found || !*word) {
        return found;
    }
    g_autoptr(GPtrArray) begun = rk_debug_commands_starting_with(word);
    size_t count = 0;
    RK_FOREACH (const RkDebugCommand, command, begun) {
        if (!(command->flags & (RK_HAS_BODY | RK_NEEDS_FULL_NAME))) {
            found = command;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

static void list_user_commands(const RkSession *session, GString *text)
{
    g_string_append(text, session->script->commands->len ? "\nYour own\n" : "");
    RK_FOREACH (const RkUserCommand, command, session->script->commands) {
        const char *help = command->help ? command->help : "";
        g_string_append_printf(text, "  %-10s %.*s\n", command->name, (int)strcspn(help, "\n"),
                               help);
    }
}

static bool run_help(const RkInvocation *call, GError **error)
{
    const RkUserCommand *own = rk_user_command_find(call->session->script, call->arguments);
    if (own) {
        rk_session_say(call->reply->answers, NULL, false, "%s",
                       own->help ? own->help : "You have defined it; `show user` shows how.");
        return true;
    }
    if (rk_text_matches(call->arguments, "user user-defined")) {
        g_autoptr(GString) text = g_string_new("`define NAME` makes a command.\n");
        list_user_commands(call->session, text);
        rk_session_say(call->reply->answers, NULL, false, "%s", text->str);
        return true;
    }
    const RkDebugCommand *one = rk_debug_command_find(call->arguments);
    if (one) {
        rk_session_say(call->reply->answers, NULL, false, "%s %s\n  %s.%s%s", one->name, one->usage,
                       one->summary, *one->aliases ? "\n  Also: " : "", one->aliases);
        return true;
    }
    if (*call->arguments) {
        return rk_fail(error, RK_ERROR_USAGE, "Rankle has no command `%s`; `gdb help %s` asks gdb",
                       call->arguments, call->arguments);
    }
    g_autoptr(GString) text = g_string_new(
        "A command goes to the ranks in focus, and equal answers are printed once.\n"
        "SET:: before its arguments names other ranks, as in `print $a{0,2..3}::x`.\n");
    for (size_t i = 0; rk_debug_chapters[i].title; i++) {
        g_string_append_printf(text, "\n%s\n", rk_debug_chapters[i].title);
        for (const RkDebugCommand *command = rk_debug_chapters[i].commands; command->name;
             command++) {
            g_string_append_printf(text, "  %-11s%s\n", command->name, command->summary);
        }
    }
    list_user_commands(call->session, text);
    rk_session_say(call->reply->answers, NULL, false, "%s\n`help COMMAND` gives its arguments.",
                   text->str);
    return true;
}
