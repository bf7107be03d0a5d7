#include "node/control/python_answers.h"

#include "common/base/scoped.h"
#include "common/protocol/command_messages.h"

#include <string.h>

// The fields of the record "item"; see rank/preload/python_helper.py.
enum {
    ITEM_NAME = 1,
    ITEM_TEXT,
    ITEM_EXPRESSION,
    ITEM_TYPE,
    ITEM_KIND,
    ITEM_N_CHILDREN,
    ITEM_FIRST,
};

static RkValue *add_value(GPtrArray **values, const char *name, const char *text)
{
    RkValue *value = rk_schema_list_add(&rk_value_schema, values);
    *value = (RkValue){g_strdup(name), .text = g_strdup(text)};
    value->kind = rk_value_parse_number(text, &value->number) ? RK_VALUE_NUMBER : RK_VALUE_OTHER;
    return value;
}

static char *copy_unless_empty(const char *text)
{
    return *text ? g_strdup(text) : NULL;
}

static void add_item(GPtrArray **values, const json_t *item, bool is_child)
{
    RkValue *value =
        add_value(values, rk_python_field(item, ITEM_NAME), rk_python_field(item, ITEM_TEXT));
    int kind = rk_enum_parse(&rk_value_kind_enum, rk_python_field(item, ITEM_KIND));
    value->kind = kind > RK_VALUE_OTHER ? (RkValueKind)kind : value->kind;
    value->expression = copy_unless_empty(rk_python_field(item, ITEM_EXPRESSION));
    value->needs_path = is_child; // Its expression might call the program's __getitem__.
    value->type = copy_unless_empty(rk_python_field(item, ITEM_TYPE));
    value->n_children = g_ascii_strtoll(rk_python_field(item, ITEM_N_CHILDREN), NULL, 10);
    value->first = g_ascii_strtoll(rk_python_field(item, ITEM_FIRST), NULL, 10);
}

static void reply_with_items(const RkInferior *inferior, const json_t *report, const char *question,
                             RkAnswers *answers)
{
    g_auto(RkValueList) list = {0};
    for (size_t i = 0; i < json_array_size(report); i++) {
        const json_t *record = json_array_get(report, i);
        if (g_str_equal(rk_python_field(record, 0), "item")) {
            add_item(&list.values, record, g_str_equal(question, "children"));
        }
    }
    bool is_locals = g_str_equal(question, "locals");
    if (!list.values && (is_locals || g_str_equal(question, "args"))) {
        RkPythonProblem none = {is_locals ? RK_PYTHON_PROBLEM_NO_LOCALS
                                          : RK_PYTHON_PROBLEM_NO_ARGUMENTS};
        rk_inferior_reply(inferior, answers, &rk_python_problem_schema, &none);
    } else {
        rk_inferior_reply(inferior, answers, &rk_value_list_schema, &list);
    }
}

void rk_python_reply_from_report(const RkInferior *inferior, const json_t *report,
                                 RkAnswers *answers)
{
    const json_t *error = rk_python_find_record(report, "error"),
                 *listed = rk_python_find_record(report, "listed");
    RkDebuggerText text = {
        (char *)rk_python_field(error ? error : rk_python_find_record(report, "value"), 1)};
    if (error) {
        rk_inferior_refuse(inferior, answers, &rk_debugger_text_schema, &text);
    } else if (listed) {
        reply_with_items(inferior, report, rk_python_field(listed, 1), answers);
    } else if (*text.text) {
        rk_inferior_reply(inferior, answers, &rk_debugger_text_schema, &text);
    }
}

static RkValueList parse_locals(const char *locals)
{
    RkValueList list = {0};
    g_auto(GStrv) lines = g_strsplit(locals ? locals : "", "\n", -1);
    for (char **line = lines; *line && strchr(*line, '='); line++) {
        char *sign = strchr(*line, '=');
        *sign = '\0';
        add_value(&list.values, *line, sign + 1)->expression = g_strdup(*line);
    }
    return list;
}

void rk_python_reply_from_memory(const RkInferior *inferior, const char *locals,
                                 RkPythonRequest request, RkPythonProblem *problem,
                                 RkAnswers *answers)
{
    g_auto(RkValueList) known = parse_locals(locals);
    if (!*request.argument) {
        problem->values = g_steal_pointer(&known.values);
        rk_inferior_reply(inferior, answers, &rk_python_problem_schema, problem);
        return;
    }
    RK_FOREACH (RkValue, value, known.values) {
        if (!g_str_equal(value->name, request.argument)) {
            continue;
        }
        if (g_str_equal(request.verb, "output")) {
            rk_inferior_reply(inferior, answers, &rk_debugger_text_schema,
                              &(RkDebuggerText){value->text});
            return;
        }
        if (g_str_equal(request.verb, "evaluate")) {
            g_autoptr(GPtrArray) one = RK_LIST(value);
            rk_inferior_reply(inferior, answers, &rk_value_list_schema, &(RkValueList){one});
            return;
        }
    }
    rk_inferior_refuse(inferior, answers, &rk_python_problem_schema, problem);
}
