#include "front_end/render/variable_text.h"

#include "common/base/scoped.h"
#include "front_end/render/answer_lines.h"
#include "front_end/render/answer_text.h"
#include "front_end/render/value_stats.h"

enum {
    MAX_SHOWN_VALUES = 4,
    MAX_RANK_CHARS = 24,
};

static bool spans_apps(const RkAnswers *values)
{
    // They are sorted by application.
    const GPtrArray *items = values->items;
    return items->len > 0 &&
           ((RkAnswer *)items->pdata[0])->app != ((RkAnswer *)items->pdata[items->len - 1])->app;
}

bool rk_values_are_uniform(const RkAnswers *values)
{
    g_autofree char *first =
        values->items->len ? rk_answer_describe(values->items->pdata[0]) : NULL;
    for (size_t i = 1; i < values->items->len; i++) {
        g_autofree char *text = rk_answer_describe(values->items->pdata[i]);
        if (!g_str_equal(text, first)) {
            return false;
        }
    }
    return first != NULL;
}

char *rk_value_name_ranks(const RkAnswers *values, const RkAnswer *value)
{
    g_autofree char *ranks = rk_rank_set_describe(value->ranks);
    return spans_apps(values) ? g_strdup_printf("%s of $%s", ranks, value->app) : g_strdup(ranks);
}

static RkVariableText list_values(const RkAnswers *values)
{
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(values);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(lines->len, MAX_SHOWN_VALUES); i++) {
        const RkAnswerLine *line = lines->pdata[i];
        g_autofree char *ranks = rk_rank_set_format_short(line->ranks, MAX_RANK_CHARS);
        g_string_append_printf(text, "%s%s[%s] %s", i ? "  " : "",
                               spans_apps(values) ? line->answer->app : "", ranks, line->text);
    }
    if (lines->len > MAX_SHOWN_VALUES) {
        g_string_append_printf(text, "  (%u more)", lines->len - MAX_SHOWN_VALUES);
    }
    return (RkVariableText){g_string_free(text, false), lines->len > MAX_SHOWN_VALUES};
}

RkVariableText rk_variable_text_new(const RkAnswers *values, bool has_sparkline)
{
    RkVariableText line = {rk_values_are_uniform(values)
                               ? rk_answer_describe(values->items->pdata[0])
                           : has_sparkline ? rk_summarise_numbers(values, spans_apps(values))
                                           : rk_value_stats_describe(values, spans_apps(values))};
    if (!line.text) {
        line = list_values(values);
    }
    g_strdelimit(line.text, "\n", ' ');
    return line;
}
