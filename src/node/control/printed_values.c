#include "node/control/printed_values.h"

#include "node/backend/inferior.h"
#include "node/backend/value_ops.h"

static bool reply_with_value(RkInferior *inferior, const char *expression, const char *text,
                             RkAnswers *answers)
{
    RkValue value = {g_strdup(""), .text = g_strdup(text)};
    value.content = inferior->backend->value->read_content(inferior, expression, &value.text);
    bool is_cut = value.content != NULL;
    if (is_cut) {
        rk_inferior_reply(inferior, answers, &rk_value_schema, &value);
    }
    rk_schema_clear(&rk_value_schema, &value);
    return is_cut;
}

static bool reply_with_variables(RkInferior *inferior, const char *text, RkAnswers *answers)
{
    // Under `set print pretty`, a value goes on in lines that are indented or close a brace.
    g_auto(GStrv) parts =
        g_regex_split_simple("(?:^|\\n)([^\\s}][^\\s=]*) = ", text, G_REGEX_RAW, 0);
    g_auto(RkValueList) list = {0};
    bool has_cut_value = false;
    for (size_t i = 1; parts[0] && !*parts[0] && parts[i] && parts[i + 1]; i += 2) {
        int n_namesakes = 0;
        RK_FOREACH (const RkValue, earlier, list.values) {
            n_namesakes += g_str_equal(earlier->name, parts[i]);
        }
        RkValue *value = rk_schema_list_add(&rk_value_schema, &list.values);
        *value = (RkValue){g_strdup(parts[i]), .text = g_strdup(parts[i + 1])};
        value->content = inferior->backend->value->read_variable_content(inferior, value->name,
                                                                         n_namesakes, &value->text);
        has_cut_value |= value->content != NULL;
    }
    if (has_cut_value) {
        rk_inferior_reply(inferior, answers, &rk_value_list_schema, &list);
    }
    return has_cut_value;
}

bool rk_printed_values_reply(RkInferior *inferior, const RkVariableRequest *request,
                             const char *text, RkAnswers *answers)
{
    switch (request->action) {
    case RK_VARIABLE_PRINT:
        // The history has the value, so a function is not called twice.
        return reply_with_value(inferior, "$", text, answers);
    case RK_VARIABLE_EVALUATE:
        return reply_with_value(inferior, request->argument, text, answers);
    case RK_VARIABLE_LIST_LOCALS:
    case RK_VARIABLE_LIST_ARGUMENTS:
        return reply_with_variables(inferior, text, answers);
    default:
        return false;
    }
}
