#include "front_end/session/compare_commands.h"

#include "common/base/duration.h"
#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/gdb_commands.h"
#include "front_end/session/shell_commands.h"
#include "front_end/session/transcript.h"
#include "node/gdb/command_table.h"
#include "node/gdb/rank_file.h"

#include <string.h>

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"

enum {
    MAX_SCRIPT_DEPTH = 16,
};

char *rk_take_word(const char *text, const char **rest)
{
    size_t length = strcspn(text, " \t");
    *rest = text + length + strspn(text + length, " \t");
    return g_strndup(text, length);
}

void rk_reply_clear(RkReply *reply)
{
    g_clear_pointer(&reply->answers, rk_answers_free);
    g_free(reply->summary);
    g_strfreev(reply->script);
}

void rk_reply_limit_depth(RkReply *reply, int depth)
{
    if (reply->script && depth >= MAX_SCRIPT_DEPTH) {
        g_clear_pointer(&reply->script, g_strfreev);
        rk_session_say(reply->answers, NULL, true,
                       "command files are nested too deeply; one may be running itself");
        reply->has_failed = true;
    }
}

bool rk_reply_shows(const RkReply *reply, const RkAnswer *answer, bool has_room)
{
    return reply->is_whole || answer->error || g_str_has_prefix(answer->text, "Trace ") ||
           (!reply->summary && has_room);
}

char **rk_script_read(const char *path, GError **error)
{
    g_autofree char *bytes = NULL;
    size_t size;
    if (!g_file_get_contents(path, &bytes, &size, error)) {
        return NULL;
    }
    if (memchr(bytes, '\0', size)) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT, "%s is not plain text; save it as UTF-8",
                    path);
        return NULL;
    }
    g_autofree char *text = g_utf8_make_valid(bytes, (gssize)size);
    g_auto(GStrv) lines = g_strsplit_set(
        text + (g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0), "\r\n", -1);
    g_autoptr(GStrvBuilder) commands = g_strv_builder_new();
    for (char **line = lines; *line; line++) {
        if (*g_strstrip(*line) && **line != '#') {
            g_strv_builder_add(commands, *line);
        }
    }
    return g_strv_builder_end(commands);
}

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
    if (g_str_equal(word, "error")) {
        return rk_set_tolerance(call, rest, error);
    }
    if (rk_text_matches(word, "var variable")) {
        rk_session_ask_stopped(call->session, call->ranks,
                               json_pack("{s:s, s:s}", "op", "command", "text", line),
                               call->reply->answers);
        return true;
    }
    RkGdbCommand command = rk_gdb_command_parse(line);
    return g_str_equal(command.name, "set logging")
               ? rk_transcript_configure(call, command.arguments, error)
               : rk_pass_to_gdb(call, line, error);
}

static bool run_source(const RkInvocation *call, GError **error)
{
    RkGdbCommand file = {RK_GDB_WRITES_IMAGE, .arguments = call->arguments};
    g_autofree char *name = rk_rank_file_take_name(&file, &(const char *){NULL}),
                    *path = rk_rank_file_resolve(name, call->session->folder);
    return (call->reply->script = rk_script_read(path, error)) != NULL;
}

static bool run_quit(const RkInvocation *call, GError **error G_GNUC_UNUSED)
{
    return call->session->is_over = true;
}

static bool run_help(const RkInvocation *call, GError **error);

static const RkDebugCommand other_commands[] = {
    {"set", "",
     "var NAME = VALUE | timeout TIME | error [absolute | relative] X | logging ... | ...",
     "Change a variable, batch mode's deadline, a tolerance, or a setting of gdb's", run_set,
     RK_NEEDS_ARGUMENTS},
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
    {"Looking", rk_look_commands},
    {"GPUs", rk_gpu_commands},
    {"Comparing", rk_compare_commands},
    {"Other", other_commands},
    {NULL},
};

static GPtrArray *list_commands(const char *prefix)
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

// Returns NULL for a word that is gdb's to make sense of.
static const RkDebugCommand *find_command(const char *word)
{
    g_autoptr(GPtrArray) all = list_commands(""), begun = list_commands(word);
    RK_FOREACH (const RkDebugCommand, command, all) {
        if (g_str_equal(command->name, word) || rk_text_matches(word, command->aliases)) {
            return command;
        }
    }
    return *word && begun->len == 1 ? begun->pdata[0] : NULL;
}

static bool run_help(const RkInvocation *call, GError **error)
{
    const RkDebugCommand *one = find_command(call->arguments);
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
    rk_session_say(call->reply->answers, NULL, false, "%s\n`help COMMAND` gives its arguments.",
                   text->str);
    return true;
}

// Takes "SET::" out of @arguments, and sets @scope to the text of that set.
static char *take_scope(const char *arguments, char **scope)
{
    g_autoptr(GRegex) regex = g_regex_new(
        "^(/\\w+\\s+)?((?:(?:\\$\\w++(?:\\{[^{}]*\\})?|\\d++(?:-\\d++)?),?)+)::(?|\"(.*)\"$|(.*))",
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
    return command->run(call, error);
}

bool rk_invocation_run_line(const RkInvocation *call, const char *line, GError **error)
{
    RkSession *session = call->session;
    if (call->depth >= MAX_SCRIPT_DEPTH) {
        return rk_fail(error, RK_ERROR_USAGE, "commands are nested too deeply in that line");
    }
    g_autofree char *word = g_strndup(line, strspn(line, WORD_CHARACTERS)), *set = NULL;
    const RkDebugCommand *command = find_command(word);
    // If it fails, a later `disable $bpnum` must not reach the breakpoint before it.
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
    }
    return command ? run_command(command, &own, error)
           : scope ? rk_pass_call_to_gdb(&own, error)
                   : rk_pass_to_gdb(&own, line, error);
}

static bool dispatch(RkSession *session, const char *line, RkReply *reply, GError **error)
{
    if (rk_comparing_is_in_block(session->comparing)) {
        return rk_comparing_take_line(&(RkInvocation){session, "", line, .reply = reply}, error);
    }
    g_autoptr(RkSelection) focus = rk_session_focus(session);
    RkInvocation call = {session, .ranks = focus, .is_everywhere = !session->focus, .reply = reply,
                         .is_batch = session->options.is_batch};
    return rk_invocation_run_line(&call, line, error);
}

RkReply rk_session_execute(RkSession *session, const char *line)
{
    RkReply reply = {rk_answers_new()};
    g_autofree char *clean = g_strstrip(g_utf8_make_valid(line, -1));
    g_autoptr(GError) error = NULL;
    rk_session_take_news(session);
    rk_transcript_begin_command(session->transcript);
    if (*clean && *clean != '#' && !dispatch(session, clean, &reply, &error) && error) {
        reply.has_failed = true;
        reply.is_report = reply.is_rendered = false;
        rk_session_say(reply.answers, NULL, true, "%s", error->message);
    }
    if (reply.answers->items->len > 1 && !reply.is_whole) {
        rk_answers_clear(session->values);
        rk_answers_add_all(session->values, reply.answers);
    }
    rk_transcript_end_command(session, &reply);
    return reply;
}

RkReply rk_session_run_line(RkSession *session, const RkSelection *ranks, const char *line,
                            bool is_batch)
{
    bool was_batch = session->options.is_batch;
    session->options.is_batch = is_batch;
    RkReply reply =
        ranks ? rk_session_execute_on(session, ranks, line) : rk_session_execute(session, line);
    session->options.is_batch = was_batch;
    return reply;
}

RkReply rk_session_execute_on(RkSession *session, const RkSelection *ranks, const char *line)
{
    g_autoptr(RkSelection) own = session->focus;
    RkSelection *lent = session->focus = ranks ? rk_selection_copy(ranks) : NULL;
    RkReply reply = rk_session_execute(session, line);
    if (session->focus == lent) {
        session->focus = g_steal_pointer(&own);
        g_clear_pointer(&lent, g_array_unref);
    }
    return reply;
}

RkReply rk_session_query(RkSession *session, const RkSelection *ranks, const char *line)
{
    RkAnswers *values = session->values;
    RkTranscript *transcript = session->transcript;
    session->values = rk_answers_new();
    session->transcript = rk_transcript_new();
    RkReply reply =
        ranks ? rk_session_execute_on(session, ranks, line) : rk_session_execute(session, line);
    rk_answers_free(session->values);
    rk_transcript_free(session->transcript);
    session->values = values;
    session->transcript = transcript;
    return reply;
}

static void add_names(const RkSession *session, const char *word, GPtrArray *words)
{
    g_autoptr(GList) names = g_list_prepend(g_hash_table_get_keys(session->sets), "all");
    RK_FOREACH (const RkApp, app, session->apps) {
        names = g_list_prepend(names, (gpointer)app->name);
    }
    for (const GList *name = names; name; name = name->next) {
        if (g_str_has_prefix(name->data, word + 1)) {
            g_ptr_array_add(words, g_strconcat("$", name->data, NULL));
        }
    }
}

// One rank's gdb knows the names of functions, files and variables.
static void add_gdbs_words(RkSession *session, const char *line, GPtrArray *words)
{
    g_autoptr(RkSelection) focus = rk_session_focus(session),
                           stopped = rk_selection_in(focus, "stopped");
    if (stopped->len == 0) {
        return;
    }
    const RkPart *part = &g_array_index(stopped, RkPart, 0);
    g_autoptr(RkRankSet) one = rk_rank_set_new_single(rk_rank_set_next(part->ranks, 0));
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_app_steer(
        part->app, one,
        json_pack("{s:s, s:o}", "op", "command", "text", json_sprintf("complete %s", line)),
        answers);
    const char *space = strrchr(line, ' ');
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        g_auto(GStrv) lines = g_strsplit(answer->error ? "" : answer->text, "\n", -1);
        for (char **whole = lines; *whole; whole++) {
            if (g_str_has_prefix(*whole, line) && !strstr(*whole, "***")) {
                g_ptr_array_add(words, rk_text_printable(*whole + (space ? space + 1 - line : 0)));
            }
        }
    }
}

GPtrArray *rk_session_complete(RkSession *session, const char *line)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    const char *space = strrchr(line, ' '), *word = space ? space + 1 : line;
    if (!space || g_str_has_prefix(line, "help ")) {
        g_autoptr(GPtrArray) commands = list_commands(word);
        RK_FOREACH (const RkDebugCommand, command, commands) {
            g_ptr_array_add(words, g_strdup(command->name));
        }
    } else if (*word == '$') {
        add_names(session, word, words);
    }
    if (words->len == 0 && *word && g_utf8_validate(line, -1, NULL)) {
        add_gdbs_words(session, line, words);
    }
    return words;
}
