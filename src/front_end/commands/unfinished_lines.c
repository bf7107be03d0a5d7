#include "front_end/commands/unfinished_lines.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/command_messages.h"
#include "front_end/session/script_state.h"
#include "node/gdb/command_table.h"

#include <string.h>

#define MARK "|"

char *rk_unfinished_lines_mark(const RkSession *session, const char *line)
{
    const RkScriptState *script = session->script;
    RkGdbCommand command = rk_gdb_command_parse(line);
    if (g_str_equal(command.name, "echo") && script->unfinished->items->len > 0) {
        return g_strconcat(line, *command.arguments ? "" : " ", MARK, NULL);
    }
    if (!g_str_equal(command.name, "printf") || !(script->is_in_block || script->is_at_hit)) {
        return NULL;
    }
    g_auto(GStrv) parts =
        g_regex_split_simple("^(\"(?:\\\\.|[^\"\\\\])*+)(?=\")", command.arguments, G_REGEX_RAW, 0);
    return g_strv_length(parts) == 3 ? g_strconcat("printf ", parts[1], MARK, parts[2], NULL)
                                     : NULL;
}

static const char *text_of(const RkAnswer *answer)
{
    const RkDebuggerText *printed =
        answer->error ? NULL : rk_answer_as(answer, &rk_debugger_text_schema);
    return printed ? printed->text : NULL;
}

// Adds @text for @ranks, and otherwise like @model.
static void add_text(RkAnswers *answers, const RkAnswer *model, const RkRankSet *ranks,
                     const char *text)
{
    RkAnswer answer = *model;
    answer.ranks = (RkRankSet *)ranks;
    answer.body = &(RkDebuggerText){(char *)text};
    if (!rk_rank_set_is_empty(ranks)) {
        rk_answers_add(answers, &answer);
    }
}

// Returns the lines that @ranks have begun, which the session then forgets. NULL stands for all.
static RkAnswers *take(RkSession *session, const RkSelection *ranks)
{
    g_autoptr(RkAnswers) all = session->script->unfinished;
    session->script->unfinished = rk_answers_new();
    RkAnswers *taken = rk_answers_new();
    RK_FOREACH (const RkAnswer, line, all->items) {
        const RkRankSet *wanted =
            ranks ? rk_selection_ranks(ranks, rk_apps_find(session->apps, line->app)) : line->ranks;
        g_autoptr(RkRankSet) others = rk_rank_set_copy(line->ranks),
                             own = rk_rank_set_copy(line->ranks);
        if (wanted) {
            rk_rank_set_remove_all(others, wanted);
        }
        rk_rank_set_remove_all(own, others);
        add_text(taken, line, own, text_of(line));
        add_text(session->script->unfinished, line, others, text_of(line));
    }
    return taken;
}

// Adds the whole lines of @text to @answers for the ranks of @model, and keeps what follows them.
static void split(RkSession *session, const RkAnswer *model, const char *text, RkAnswers *answers)
{
    const char *newline = strrchr(text, '\n'), *rest = newline ? newline + 1 : text;
    if (newline) {
        g_autofree char *whole = g_strchomp(g_strndup(text, newline - text));
        add_text(answers, model, model->ranks, whole);
    }
    if (*rest) {
        add_text(session->script->unfinished, model, model->ranks, rest);
    }
}

// Adds @text to the lines that the ranks of @answer have begun. Returns the ranks that have none.
static RkRankSet *go_on(RkSession *session, const RkAnswer *answer, const char *text,
                        RkAnswers *answers)
{
    g_autoptr(RkSelection) ranks = rk_selection_new();
    rk_selection_add(ranks, rk_apps_find(session->apps, answer->app), answer->ranks);
    g_autoptr(RkAnswers) begun = take(session, ranks);
    RkRankSet *others = rk_rank_set_copy(answer->ranks);
    RK_FOREACH (const RkAnswer, line, begun->items) {
        g_autofree char *longer = g_strconcat(text_of(line), text, NULL);
        split(session, line, longer, answers);
        rk_rank_set_remove_all(others, line->ranks);
    }
    return others;
}

static RkAnswers *move_out(RkAnswers *answers)
{
    RkAnswers *moved = rk_answers_new();
    rk_answers_add_all(moved, answers);
    rk_answers_clear(answers);
    return moved;
}

void rk_unfinished_lines_join(RkSession *session, RkAnswers *answers)
{
    g_autoptr(RkAnswers) pieces = move_out(answers);
    RK_FOREACH (const RkAnswer, piece, pieces->items) {
        const char *marked = text_of(piece);
        if (!marked || !g_str_has_suffix(marked, MARK)) {
            rk_answers_add(answers, piece);
            continue;
        }
        g_autofree char *text = g_strndup(marked, strlen(marked) - strlen(MARK));
        if (piece->thread) {
            add_text(answers, piece, piece->ranks, g_strchomp(text));
            continue;
        }
        RkAnswer fresh = *piece;
        G_GNUC_UNUSED g_autoptr(RkRankSet) others = fresh.ranks =
            go_on(session, piece, text, answers);
        split(session, &fresh, text, answers);
    }
}

void rk_unfinished_lines_add_values(RkSession *session, RkAnswers *answers)
{
    if (session->script->unfinished->items->len == 0) {
        return;
    }
    g_autoptr(RkAnswers) values = move_out(answers);
    RK_FOREACH (const RkAnswer, value, values->items) {
        if (text_of(value) && !value->thread) {
            g_autoptr(RkRankSet) others = go_on(session, value, text_of(value), answers);
            add_text(answers, value, others, text_of(value));
            continue;
        }
        g_autoptr(RkSelection) ranks = rk_selection_new();
        if (value->ranks) {
            rk_selection_add(ranks, rk_apps_find(session->apps, value->app), value->ranks);
        }
        rk_unfinished_lines_end(session, ranks, answers);
        rk_answers_add(answers, value);
    }
}

bool rk_unfinished_lines_outlast(const RkSession *session, const char *line)
{
    g_autofree char *word = g_strndup(line, strcspn(line, " \t"));
    return rk_text_matches(rk_gdb_command_parse(line).name,
                           "printf echo output eval set* if while") ||
           rk_user_command_find(session->script, word);
}

void rk_unfinished_lines_end(RkSession *session, const RkSelection *ranks, RkAnswers *answers)
{
    g_autoptr(RkAnswers) lines = take(session, ranks);
    RK_FOREACH (const RkAnswer, line, lines->items) {
        g_autofree char *text = g_strchomp(g_strdup(text_of(line)));
        add_text(answers, line, line->ranks, text);
    }
}
