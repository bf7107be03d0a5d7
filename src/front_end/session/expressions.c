#include "front_end/session/expressions.h"

#include "front_end/session/requests.h"

// The replacements use only ==, since C, Fortran and Python spell the other operators differently.
static const char *const tests[][2] = {
    {"isnan", "((\\1==\\1)==0)"},
    {"isfinite", "(\\1-\\1==0)"},
    {"isinf", "(((\\1-\\1==0)==(\\1==\\1))==0)"},
};

static gboolean replace_slice(const GMatchInfo *match, GString *result,
                              gpointer unused G_GNUC_UNUSED)
{
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    gint64 first = g_ascii_strtoll(parts[1], NULL, 10), last = g_ascii_strtoll(parts[2], NULL, 10);
    g_string_append_printf(result, "[%" G_GINT64_FORMAT "]@%" G_GINT64_FORMAT, first,
                           last - first + 1);
    return false;
}

char *rk_expression_rewrite(const char *expression)
{
    g_autoptr(GRegex) slice = g_regex_new("\\[\\s*(\\d{1,18})\\s*\\.\\.\\s*(\\d{1,18})\\s*\\]\\s*$",
                                          G_REGEX_RAW, 0, NULL);
    char *text = g_regex_replace_eval(slice, expression, -1, 0, 0, replace_slice, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        g_autofree char *pattern =
            g_strdup_printf("(?<![\\w.>\"])(?:std::)?%s\\s*(\\((?:[^()]++|(?1))*\\))", tests[i][0]);
        g_autoptr(GRegex) call = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        g_autofree char *before = text;
        text = g_regex_replace(call, before, -1, 0, tests[i][1], 0, NULL);
    }
    return text;
}

void rk_ask_variables(RkSession *session, const RkSelection *ranks, RkVariableAction action,
                      const char *argument, RkAnswers *answers)
{
    bool shows_value = action == RK_VARIABLE_EVALUATE || action == RK_VARIABLE_PRINT;
    g_autofree char *sent = shows_value ? rk_expression_rewrite(argument) : g_strdup(argument);
    rk_session_ask_stopped_ranks(session, ranks, &rk_variable_request_schema,
                                 &(RkVariableRequest){action, sent}, answers);
}

void rk_evaluate(RkSession *session, const RkSelection *ranks, const char *arguments,
                 RkAnswers *answers)
{
    rk_ask_variables(session, ranks, RK_VARIABLE_EVALUATE, arguments, answers);
}

void rk_assign(RkSession *session, const RkSelection *ranks, const char *target, const char *value,
               RkAnswers *answers)
{
    g_autofree char *assignment = g_strdup_printf("%s = %s", target, value);
    rk_ask_variables(session, ranks, RK_VARIABLE_ASSIGN, assignment, answers);
}
