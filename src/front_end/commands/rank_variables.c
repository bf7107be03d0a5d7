#include "front_end/commands/rank_variables.h"

#include "common/base/scoped.h"
#include "common/protocol/command_messages.h"
#include "front_end/session/requests.h"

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

GPtrArray *rk_rank_variables_list(RkSession *session, const RkSelection *ranks)
{
    g_autoptr(RkSelection) live = rk_selection_in_state(ranks, RK_IS_LIVE);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_session_ask(session, live, &rk_pass_through_request_schema,
                   &(RkPassThroughRequest){"with output-radix 10 -- show convenience"}, answers);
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
