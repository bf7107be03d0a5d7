#include "front_end/session/rank_variables.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/command_messages.h"
#include "front_end/session/kept_settings.h"
#include "front_end/session/requests.h"
#include "node/gdb/constants.h"

#include <string.h>

static void variable_free(gpointer data)
{
    RkRankVariable *variable = data;
    g_free(variable->name);
    g_free(variable->value);
    g_array_unref(variable->ranks);
    g_free(variable);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return g_strcmp0((*(RkRankVariable *const *)a)->name, (*(RkRankVariable *const *)b)->name);
}

// Returns what gdb's @command prints in @ranks, whatever the user's settings and their language.
static RkAnswers *ask_in_c(RkSession *session, const RkSelection *ranks, const char *command)
{
    g_autofree char *line = g_strconcat("with language c -- with output-radix 10 -- with print "
                                        "elements 10000 -- with print repeats unlimited -- ",
                                        command, NULL);
    g_autoptr(RkSelection) live = rk_selection_in_state(ranks, RK_IS_LIVE),
                           ended = rk_selection_in_state(ranks, RK_IS_ENDED);
    RkPassThroughRequest request = {line};
    RkAnswers *answers = rk_answers_new();
    rk_session_ask(session, live, &rk_pass_through_request_schema, &request, answers);
    rk_session_ask_ended_ranks(session, ended, &rk_pass_through_request_schema, &request, answers);
    return answers;
}

GPtrArray *rk_rank_variables_list(RkSession *session, const RkSelection *ranks)
{
    g_autoptr(RkAnswers) answers = ask_in_c(session, ranks, "show convenience");
    GPtrArray *variables = g_ptr_array_new_with_free_func(variable_free);
    g_autoptr(GHashTable) by_line = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GRegex) regex = g_regex_new("^(\\$\\w+) = (.*)", G_REGEX_MULTILINE, 0, NULL);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        const RkDebuggerText *listing = rk_answer_as(answer, &rk_debugger_text_schema);
        g_autoptr(GMatchInfo) match = NULL;
        // These are gdb's own words.
        for (g_regex_match(regex, listing ? listing->text : "", 0, &match);
             g_match_info_matches(match); g_match_info_next(match, NULL)) {
            g_auto(GStrv) parts = g_match_info_fetch_all(match);
            RkRankVariable *variable = g_hash_table_lookup(by_line, parts[0]);
            if (!variable) {
                RkRankVariable fresh = {g_strdup(parts[1]), g_strdup(parts[2]), rk_selection_new()};
                g_ptr_array_add(variables, variable = g_memdup2(&fresh, sizeof fresh));
                g_hash_table_insert(by_line, g_strdup(parts[0]), variable);
            }
            rk_selection_add(variable->ranks, rk_apps_find(session->apps, answer->app),
                             answer->ranks);
        }
    }
    g_ptr_array_sort(variables, compare_names);
    return variables;
}

// @type is what `whatis` has said. Returns NULL if no constant has the value.
static char *format_assignment(const RkRankVariable *variable, const char *type)
{
    g_autofree char *constant = rk_constant_format(variable->value, type);
    return constant ? g_strdup_printf("%sset %s = %s",
                                      strchr("(\"", *constant) ? "with language c -- " : "",
                                      variable->name, constant)
                    : NULL;
}

// @types are the answers to `whatis` for the variable's name.
static void export_variable(RkSession *session, const RkRankVariable *variable,
                            const RkAnswers *types, GPtrArray *commands, RkAnswers *notes)
{
    g_autoptr(RkSelection) left_out = rk_selection_copy(variable->ranks);
    RK_FOREACH (const RkAnswer, answer, types->items) {
        const RkDebuggerText *type =
            answer->error ? NULL : rk_answer_as(answer, &rk_debugger_text_schema);
        g_autofree char *line = type ? format_assignment(variable, type->text) : NULL;
        if (!line) {
            continue;
        }
        g_autoptr(RkSelection) typed = rk_selection_new();
        rk_selection_add(typed, rk_apps_find(session->apps, answer->app), answer->ranks);
        g_autoptr(RkSelection) ranks = rk_selection_intersect(variable->ranks, typed),
                               before = left_out;
        left_out = rk_selection_subtract(before, ranks);
        if (ranks->len > 0) {
            rk_kept_settings_add(commands, line, ranks);
        }
    }
    rk_session_say(notes, left_out, false, "%s is not kept, since it is no number or C string.",
                   variable->name);
}

GPtrArray *rk_rank_variables_export(RkSession *session, const RkSelection *ranks, RkAnswers *notes)
{
    g_autoptr(GPtrArray) variables = rk_rank_variables_list(session, ranks);
    GPtrArray *commands = rk_kept_settings_new();
    g_autoptr(RkAnswers) types = NULL;
    const char *typed_name = NULL;
    RK_FOREACH (const RkRankVariable, variable, variables) {
        if (rk_text_matches(variable->name, "$rank $_ $__ $_hit_* $_exit* $bpnum $numfound")) {
            continue;
        }
        if (g_strcmp0(typed_name, variable->name) != 0) {
            g_autofree char *question = g_strconcat("whatis ", typed_name = variable->name, NULL);
            g_clear_pointer(&types, rk_answers_free);
            types = ask_in_c(session, ranks, question);
        }
        export_variable(session, variable, types, commands, notes);
    }
    return commands;
}
