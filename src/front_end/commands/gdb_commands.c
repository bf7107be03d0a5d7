#include "front_end/commands/gdb_commands.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/base/thread_set.h"
#include "common/protocol/command_messages.h"
#include "front_end/commands/unfinished_lines.h"
#include "front_end/render/answer_lines.h"
#include "front_end/render/command_text.h"
#include "front_end/session/app_states.h"
#include "front_end/session/content_differences.h"
#include "front_end/session/inspection.h"
#include "front_end/session/kept_settings.h"
#include "front_end/session/requests.h"
#include "front_end/session/script_state.h"
#include "front_end/session/without_process.h"
#include "node/gdb/command_table.h"
#include "node/gdb/rank_file.h"

#include <string.h>

// Tests whether @part has each rank of its application that is stopped or running.
static bool is_whole(const RkAppRanks *part)
{
    g_autoptr(RkRankSet) live = rk_app_ranks_in_state(part->app, RK_IS_LIVE);
    return rk_rank_set_is_subset(live, part->ranks);
}

// Returns what stands between a file's name and the number of a rank of @app, or NULL if the file
// is for one rank. Ranks that have ended count too, so that names do not change when they end.
static char *format_file_mark(const RkInvocation *call, const RkApp *app)
{
    const RkSelection *ranks = call->file_sharers ? call->file_sharers : call->ranks;
    if (ranks->len == 1 && rk_rank_set_count(g_array_index(ranks, RkAppRanks, 0).ranks) == 1) {
        return NULL;
    }
    return call->session->apps->len > 1 ? g_strdup_printf(".%s.", app->name) : g_strdup(".");
}

// Returns the ranks of the call that can take @line. Once a whole application has ended, its gdbs
// still check the settings for the next run.
static RkSelection *list_able_ranks(const RkInvocation *call, const char *line)
{
    if (rk_command_needs_no_process(line)) {
        return rk_selection_in_state(call->ranks, RK_IS_LIVE | RK_IS_ENDED);
    }
    RkSelection *able = rk_selection_in_state(call->ranks, RK_IS_LIVE);
    RK_FOREACH_VALUE (const RkAppRanks, part, call->ranks) {
        g_autoptr(RkRankSet) live = rk_app_ranks_in_state(part->app, RK_IS_LIVE),
                             ended = rk_app_ranks_in_state(part->app, RK_IS_ENDED);
        if (rk_rank_set_is_empty(live) && rk_is_kept_setting(line)) {
            rk_rank_set_keep(ended, part->ranks);
            rk_selection_add(able, part->app, ended);
        }
    }
    return able;
}

// Returns the ranks that @line, a command of @kind, goes to.
static RkSelection *choose_ranks(const RkInvocation *call, const char *line, RkGdbCommandKind kind)
{
    g_autoptr(RkSelection) able = list_able_ranks(call, line);
    if (kind != RK_GDB_LOOKUP && kind != RK_GDB_ONCE) {
        return g_steal_pointer(&able);
    }
    RkSelection *chosen = rk_selection_new();
    RK_FOREACH_VALUE (const RkAppRanks, part, able) {
        g_autoptr(RkRankSet) ranks = kind == RK_GDB_LOOKUP
                                         ? rk_app_ranks_in_state(part->app, RK_IS_LIVE)
                                         : rk_rank_set_new_single(rk_rank_set_next(part->ranks, 0));
        if (kind == RK_GDB_LOOKUP || chosen->len == 0) {
            rk_selection_add(chosen, part->app, rk_rank_set_is_empty(ranks) ? part->ranks : ranks);
        }
    }
    return chosen;
}

// Returns whether all @ranks have taken @line.
static bool send_line(const RkInvocation *call, const RkSelection *ranks, const char *line)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    RK_FOREACH_VALUE (const RkAppRanks, part, ranks) {
        g_autoptr(RkSelection) one_app = rk_selection_new();
        g_autofree char *mark = format_file_mark(call, part->app);
        rk_selection_add_part(one_app, part, part->ranks);
        RkPassThroughRequest request = {(char *)line, is_whole(part), call->session->folder, mark};
        g_autoptr(RkSelection) ended = rk_selection_in_state(one_app, RK_IS_ENDED);
        rk_session_ask(call->session, one_app, &rk_pass_through_request_schema, &request, answers);
        rk_session_ask_ended_ranks(call->session, ended, &rk_pass_through_request_schema, &request,
                                   answers);
    }
    rk_contents_tell_apart(call->session, answers);
    rk_answers_add_all(call->reply->answers, answers);
    rk_answers_sort(call->reply->answers);
    rk_session_remember_frames(call->session, call->reply->answers);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        if (answer->error) {
            return false;
        }
    }
    return ranks->len > 0;
}

static bool change_folder(const RkInvocation *call, const char *name, GError **error)
{
    g_autofree char *path = rk_rank_file_resolve(*name ? name : "~", call->session->folder);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        return rk_fail(error, RK_ERROR_USAGE, "there is no folder %s", path);
    }
    g_free(call->session->folder);
    call->session->folder = g_canonicalize_filename(path, NULL);
    return true;
}

static bool check(const RkInvocation *call, const RkGdbCommand *command, GError **error)
{
    if (command->kind == RK_GDB_REFUSED) {
        return rk_fail(error, RK_ERROR_USAGE, "gdb's `%s` cannot be used on a whole job: %s",
                       command->name, rk_refusal_reason_describe(command->refusal));
    }
    RK_FOREACH_VALUE (const RkAppRanks, part, call->ranks) {
        if (command->kind == RK_GDB_EVERY_RANK && !is_whole(part)) {
            return rk_fail(error, RK_ERROR_USAGE,
                           "`%s` cannot differ between the ranks of an application; `focus all` "
                           "first",
                           command->name);
        }
    }
    return true;
}

// gdb's own selection of a frame or thread would be forgotten at the next command.
static bool is_rankles(const RkGdbCommand *command)
{
    return command->kind == RK_GDB_RANKLES ||
           (command->kind == RK_GDB_SELECTS &&
            (*command->arguments || !rk_text_matches(command->name, "frame thread")));
}

bool rk_pass_to_gdb(const RkInvocation *call, const char *line, GError **error)
{
    RkGdbCommand command = rk_gdb_command_parse(line);
    if (is_rankles(&command)) {
        // `set logging` shows the settings only if it has no arguments.
        const char *arguments = g_str_equal(command.name, "show logging") ? "" : command.arguments;
        g_autofree char *own =
            g_strjoin(" ", command.note ? command.note : command.name, arguments, NULL);
        return rk_invocation_run_line(call, g_strchomp(own), error);
    }
    if (call->session->apps->len == 0) {
        return rk_fail(error, RK_ERROR_USAGE, RK_NO_APP_YET);
    }
    bool is_cd = g_str_equal(command.name, "cd");
    if (!check(call, &command, error) ||
        (is_cd && !change_folder(call, command.arguments, error))) {
        return false;
    }
    g_autoptr(RkSelection) ranks = choose_ranks(call, line, command.kind);
    g_autofree char *folder = g_utf8_make_valid(call->session->folder, -1),
                    *text = is_cd ? g_strconcat("cd ", folder, NULL) : g_strdup(line);
    g_autofree char *marked = rk_unfinished_lines_mark(call->session, line);
    if (marked) {
        g_autoptr(RkAnswers) pieces = rk_answers_new();
        send_line(&(RkInvocation){call->session, .ranks = ranks, .reply = &(RkReply){pieces}},
                  ranks, marked);
        rk_unfinished_lines_join(call->session, pieces);
        rk_answers_add_all(call->reply->answers, pieces);
        rk_answers_sort(call->reply->answers);
    } else if (send_line(call, ranks, text) && rk_is_kept_setting(text)) {
        bool is_for_all = call->is_everywhere || command.kind >= RK_GDB_LOOKUP;
        rk_kept_settings_add(call->session->script->settings, text,
                             is_for_all ? NULL : call->ranks);
    }
    return ranks->len > 0 ||
           rk_fail(error, RK_ERROR_USAGE,
                   "`%.*s` would go to gdb, but no rank in focus is there to take it",
                   (int)strcspn(line, " \t"), line);
}

bool rk_pass_call_to_gdb(const RkInvocation *call, GError **error)
{
    g_autofree char *line = g_strjoin(" ", call->name, call->arguments, NULL);
    return rk_pass_to_gdb(call, g_strchomp(line), error);
}

// Tests whether the commands in @lines leave no doubt that each rank has a file of its own.
static bool have_own_files(const GPtrArray *lines)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RK_FOREACH (const RkAnswerLine, line, lines) {
        RkGdbCommand command = rk_gdb_command_parse(line->text + line->label_length);
        bool has_file = command.kind >= RK_GDB_WRITES_FILE && command.kind <= RK_GDB_READS_FILE;
        if (!line->answer->error &&
            (!has_file || rk_rank_set_count(line->ranks) > 1 ||
             !g_hash_table_add(names, rk_rank_file_take_name(&command, &(const char *){NULL})))) {
            return false;
        }
    }
    return true;
}

bool rk_run_eval(const RkInvocation *call, GError **error)
{
    g_autoptr(RkAnswers) printed = rk_answers_new();
    g_autofree char *question = g_strconcat("printf ", call->arguments, NULL);
    g_autoptr(RkSelection) able = list_able_ranks(call, question);
    send_line(&(RkInvocation){call->session, .ranks = able, .reply = &(RkReply){printed}}, able,
              question);
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(printed);
    bool names_own_files = have_own_files(lines);
    bool is_uniform = true;
    RK_FOREACH (const RkAnswerLine, line, lines) {
        is_uniform &= !line->answer->error && !line->threads &&
                      g_str_equal(line->text, ((RkAnswerLine *)*lines->pdata)->text);
    }
    RK_FOREACH (const RkAnswerLine, line, lines) {
        if (line->answer->error) {
            RkAnswer failure = *line->answer;
            failure.ranks = line->ranks;
            rk_answers_add(call->reply->answers, &failure);
            continue;
        }
        if (is_uniform) {
            return rk_invocation_run_line(call, g_strstrip(line->text + line->label_length), error);
        }
        g_autoptr(RkSelection) ranks = rk_selection_new();
        g_autofree char *threads = line->threads ? rk_thread_set_format(line->threads) : NULL;
        rk_selection_add_threads(ranks, rk_apps_find(call->session->apps, line->answer->app),
                                 line->ranks, threads);
        g_auto(RkReply) reply = {rk_answers_new()};
        RkInvocation part = *call;
        part.ranks = ranks;
        part.is_everywhere = false;
        part.is_for_focus = false;
        part.reply = &reply;
        part.file_sharers = names_own_files ? NULL : call->ranks;
        reply.calls = g_steal_pointer(&call->reply->calls);
        bool ok = rk_invocation_run_line(&part, g_strstrip(line->text + line->label_length), error);
        call->reply->calls = g_steal_pointer(&reply.calls);
        rk_answers_add_all(call->reply->answers, reply.answers);
        if (!ok) {
            return false;
        }
    }
    return able->len > 0 ||
           rk_fail(error, RK_ERROR_USAGE, "no rank in focus is stopped or running");
}
