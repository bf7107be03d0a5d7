#include "node/control/python_answers.h"

#include "common/base/scoped.h"
#include "common/protocol/command_messages.h"
#include "node/backend/command_ops.h"
#include "node/backend/content_shape.h"
#include "node/backend/contents.h"

#include <string.h>

enum {
    MAX_LITERAL_BYTES = 2000,
};

// The fields of the record "item"; see rank/preload/python_helper.py.
enum {
    ITEM_NAME = 1,
    ITEM_TEXT,
    ITEM_CONTENTS,
    ITEM_EXPRESSION,
    ITEM_TYPE,
    ITEM_KIND,
    ITEM_N_CHILDREN,
    ITEM_FIRST,
};

void rk_python_reply_with_values(const RkInferior *inferior, const RkValueList *list,
                                 RkPythonQuestionKind question, RkAnswers *answers)
{
    bool is_locals = question == RK_PYTHON_ASK_LOCALS;
    if (!list->values && (is_locals || question == RK_PYTHON_ASK_ARGS)) {
        RkPythonProblem none = {is_locals ? RK_PYTHON_PROBLEM_NO_LOCALS
                                          : RK_PYTHON_PROBLEM_NO_ARGUMENTS};
        rk_inferior_reply(inferior, answers, &rk_python_problem_schema, &none);
    } else {
        rk_inferior_reply(inferior, answers, &rk_value_list_schema, list);
    }
}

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

static void add_item(RkInferior *inferior, GPtrArray **values, const json_t *item,
                     RkPythonQuestionKind question)
{
    RkValue *value =
        add_value(values, rk_python_field(item, ITEM_NAME), rk_python_field(item, ITEM_TEXT));
    int kind = rk_enum_parse(&rk_value_kind_enum, rk_python_field(item, ITEM_KIND));
    value->kind = kind > RK_VALUE_OTHER ? (RkValueKind)kind : value->kind;
    value->expression = copy_unless_empty(rk_python_field(item, ITEM_EXPRESSION));
    value->needs_path =
        question == RK_PYTHON_ASK_CHILDREN; // Its expression might call the program's __getitem__.
    value->type = copy_unless_empty(rk_python_field(item, ITEM_TYPE));
    value->n_children = g_ascii_strtoll(rk_python_field(item, ITEM_N_CHILDREN), NULL, 10);
    value->first = g_ascii_strtoll(rk_python_field(item, ITEM_FIRST), NULL, 10);
    value->content = rk_content_read(
        inferior, rk_python_field(item, ITEM_CONTENTS),
        question == RK_PYTHON_ASK_EVALUATE ? RK_CONTENT_NAMED : RK_CONTENT_LISTED, &value->text);
}

static void reply_with_items(RkInferior *inferior, const json_t *report,
                             RkPythonQuestionKind question, RkAnswers *answers)
{
    g_auto(RkValueList) list = {0};
    for (size_t i = 0; i < json_array_size(report); i++) {
        const json_t *record = json_array_get(report, i);
        if (g_str_equal(rk_python_field(record, 0), "item")) {
            add_item(inferior, &list.values, record, question);
        }
    }
    rk_python_reply_with_values(inferior, &list, question, answers);
}

static void reply_with_content(RkInferior *inferior, const char *text, const char *listing,
                               RkAnswers *answers)
{
    RkValue value = {g_strdup(""), .text = g_strdup(text)};
    value.content = rk_content_read(inferior, listing, RK_CONTENT_NAMED, &value.text);
    rk_inferior_reply(inferior, answers, &rk_value_schema, &value);
    rk_schema_clear(&rk_value_schema, &value);
}

void rk_python_reply_from_report(RkInferior *inferior, const json_t *report, RkAnswers *answers)
{
    const json_t *error = rk_python_find_record(report, "error"),
                 *listed = rk_python_find_record(report, "listed");
    const json_t *shape = rk_python_find_record(report, "shape");
    const char *contents = rk_python_field(rk_python_find_record(report, "contents"), 1);
    RkDebuggerText text = {
        (char *)rk_python_field(error ? error : rk_python_find_record(report, "value"), 1)};
    const json_t *kept = rk_python_find_record(report, "kept");
    if (kept) {
        const char *name = rk_python_field(kept, 1);
        inferior->backend->command->keep_python_value(inferior, *name ? name : NULL,
                                                      rk_python_field(kept, 2));
    }
    if (error) {
        rk_inferior_refuse(inferior, answers, &rk_debugger_text_schema, &text);
    } else if (shape) {
        g_autoptr(RkContentListing) listing =
            rk_content_listing_parse(inferior, rk_python_field(shape, 1));
        g_autoptr(RkShape) found = rk_content_shape_new(inferior, listing);
        rk_inferior_reply(inferior, answers, &rk_shape_schema, found);
    } else if (*contents) {
        reply_with_content(inferior, text.text, contents, answers);
    } else if (listed) {
        reply_with_items(inferior, report,
                         (RkPythonQuestionKind)rk_enum_parse(&rk_python_question_kinds,
                                                             rk_python_field(listed, 1)),
                         answers);
    } else if (*text.text) {
        rk_inferior_reply(inferior, answers, &rk_debugger_text_schema, &text);
    }
}

bool rk_python_is_literal(const char *text)
{
    return strlen(text) < MAX_LITERAL_BYTES &&
           g_regex_match_simple(
               "^(?:\\d++(?:\\.\\d++)?(?:e[-+]\\d++)?|[-,() \\[\\]]|True|False|None|"
               "'(?:\\\\.|[^'\\\\])*+')++$",
               text, G_REGEX_RAW, 0);
}
