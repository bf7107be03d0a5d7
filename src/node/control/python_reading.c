#include "node/control/python_reading.h"

#include "common/base/scoped.h"
#include "common/protocol/command_messages.h"
#include "node/backend/command_ops.h"
#include "node/backend/content_shape.h"
#include "node/backend/contents.h"
#include "node/control/python_answers.h"
#include "node/python_memory/children.h"
#include "node/python_memory/expression.h"
#include "node/python_memory/loading.h"
#include "node/python_memory/operand_contents.h"
#include "node/python_memory/operand_text.h"
#include "node/python_memory/variables.h"

#include <inttypes.h>
#include <string.h>

// The same as in rank/preload/python_values.py.
enum {
    MAX_VALUE_BYTES = 4000,
    MAX_CHILD_BYTES = 1000,
    MAX_LISTED_BYTES = 200,
    MAX_ITEMS = 200000,
    MAX_LISTED_ITEMS = 5000,
};

typedef struct {
    RkInferior *inferior;
    RkHeapReading *reading;
    const RkPythonFrame *frame;
    GPtrArray **values; // RkValue
    RkShape **shape;
} Answering;

// Takes @expression, which may be NULL.
static RkValue *add_value(const Answering *answering, const char *name, char *expression,
                          RkOperand operand, size_t max_bytes)
{
    RkHeapReading *reading = answering->reading;
    RkOperandText shown = rk_operand_show(reading, operand, max_bytes);
    RkValue *value = rk_schema_list_add(&rk_value_schema, answering->values);
    *value =
        (RkValue){g_utf8_make_valid(name, -1), expression,
                  .type = g_strdup(rk_operand_type_name(reading, operand)), .text = shown.text};
    value->kind = rk_operand_classify(reading, operand, &value->n_children);
    if (value->kind == RK_VALUE_OTHER && rk_value_parse_number(value->text, &value->number)) {
        value->kind = RK_VALUE_NUMBER;
    }
    if (!shown.tells_all && operand.kind != RK_OPERAND_FAILED) {
        bool is_named = max_bytes >= MAX_VALUE_BYTES;
        g_autofree char *contents =
            rk_operand_list_contents(reading, operand, is_named ? MAX_ITEMS : MAX_LISTED_ITEMS);
        value->content =
            rk_content_read(answering->inferior, contents,
                            is_named ? RK_CONTENT_NAMED : RK_CONTENT_LISTED, &value->text);
    }
    if (value->content && !value->content->array &&
        (value->kind == RK_VALUE_ARRAY || value->kind == RK_VALUE_MAP)) {
        value->content->n_elements = MAX(value->n_children, 0);
    }
    return value;
}

static void add_variables(const Answering *answering, bool arguments)
{
    RkHeapReading *reading = answering->reading;
    g_autoptr(GArray) variables = rk_variables_list(reading->heap, answering->frame, arguments);
    RK_FOREACH_VALUE (const RkDictItem, variable, variables) {
        g_autofree char *name = rk_heap_string(reading->heap, variable->key, MAX_LISTED_BYTES);
        if (name) {
            add_value(answering, name, g_utf8_make_valid(name, -1),
                      rk_operand_load(reading, variable->value), MAX_LISTED_BYTES);
        }
    }
    // One that is unreadable is shown so, and does not hide the others.
    rk_reading_forget_failure(reading);
}

// Either may be NULL.
static char *extend(const char *expression, const char *selector)
{
    return expression && selector ? g_strconcat(expression, selector, NULL) : NULL;
}

// Follows @steps, which are pairs of a position and a name. Returns the rest of them, or NULL.
static char **follow_path(RkHeapReading *reading, char **steps, RkOperand *value, char **expression)
{
    for (; steps[0] && steps[1]; steps += 2) {
        g_autoptr(GArray) children = rk_operand_list_children(
            reading, *value, g_ascii_strtoull(steps[0], NULL, 10), RK_MAX_LISTED_CHILDREN);
        const RkChild *found = NULL;
        RK_FOREACH_VALUE (const RkChild, child, children) {
            found = g_str_equal(child->name, steps[1]) ? child : found;
        }
        if (!found) {
            return NULL;
        }
        g_autofree char *parent = *expression;
        *expression = extend(parent, found->selector);
        *value = found->value;
    }
    return steps;
}

static void add_children(const Answering *answering, const char *argument)
{
    RkHeapReading *reading = answering->reading;
    g_auto(GStrv) parts = g_strsplit(argument, RK_PYTHON_STEP, 0);
    RkOperand parent = rk_python_evaluate(reading, answering->frame, g_strstrip(parts[0]));
    bool is_plain = g_regex_match_simple("^[\\w.]+$", parts[0], 0, 0);
    g_autofree char *expression = g_strdup_printf(is_plain ? "%s" : "(%s)", parts[0]);
    char **rest = follow_path(reading, parts + 1, &parent, &expression);
    if (!rest || !*rest) {
        return;
    }
    int64_t first = g_ascii_strtoll(*rest, NULL, 10), count;
    g_autoptr(GArray) children =
        rk_operand_list_children(reading, parent, first, RK_MAX_LISTED_CHILDREN);
    RK_FOREACH_VALUE (const RkChild, child, children) {
        add_value(answering, child->name, extend(expression, child->selector), child->value,
                  MAX_CHILD_BYTES)
            ->needs_path = true;
    }
    int64_t next = first + RK_MAX_LISTED_CHILDREN;
    if (rk_operand_classify(reading, parent, &count) != RK_VALUE_RECORD && count > next) {
        *(RkValue *)rk_schema_list_add(&rk_value_schema, answering->values) =
            (RkValue){g_strdup_printf("[%" PRId64 "..%" PRId64 "]", next, count - 1),
                      .needs_path = true,
                      .kind = RK_VALUE_REST,
                      .text = g_strdup("..."),
                      .n_children = count - next,
                      .first = next};
    }
}

static void read_answer(const Answering *answering, RkPythonQuestionKind question,
                        const char *argument)
{
    RkHeapReading *reading = answering->reading;
    if (!answering->frame) {
        rk_reading_need(reading, RK_PYTHON_NEED_MEMORY, NULL);
    } else if (question == RK_PYTHON_ASK_OUTPUT || question == RK_PYTHON_ASK_EVALUATE) {
        add_value(answering, argument, g_strdup(argument),
                  rk_python_evaluate(reading, answering->frame, argument), MAX_VALUE_BYTES);
    } else if (question == RK_PYTHON_ASK_WHOLE) {
        add_value(answering, argument, NULL,
                  rk_python_evaluate(reading, answering->frame, argument), RK_WHOLE_TEXT_BYTES);
    } else if (question == RK_PYTHON_ASK_SHAPE || question == RK_PYTHON_ASK_WATCHED_SHAPE) {
        g_autofree char *contents = rk_operand_list_contents(
            reading, rk_python_evaluate(reading, answering->frame, argument), MAX_ITEMS);
        g_autoptr(RkContentListing) listing =
            rk_content_listing_parse(answering->inferior, contents);
        *answering->shape = rk_content_shape_new(answering->inferior, listing);
    } else if (question == RK_PYTHON_ASK_CHILDREN) {
        add_children(answering, argument);
    } else if (question == RK_PYTHON_ASK_LOCALS || question == RK_PYTHON_ASK_ARGS) {
        add_variables(answering, question == RK_PYTHON_ASK_ARGS);
    } else if (question == RK_PYTHON_ASK_VARIABLES) {
        add_variables(answering, true);
        add_variables(answering, false);
    } else if (question == RK_PYTHON_ASK_PRINTF) {
        rk_reading_need(reading, RK_PYTHON_NEED_CODE, "printf");
    } else {
        rk_reading_need(reading, RK_PYTHON_NEED_ASSIGNMENT, NULL);
    }
}

static void reply_with_value(const RkInferior *inferior, const RkValue *value, RkAnswers *answers)
{
    if (value->content) {
        rk_inferior_reply(inferior, answers, &rk_value_schema,
                          &(RkValue){"", .text = value->text, .content = value->content});
    } else {
        rk_inferior_reply(inferior, answers, &rk_debugger_text_schema,
                          &(RkDebuggerText){value->text});
    }
}

// Without the helper, only a value that can be written out is kept.
static void keep_value(RkInferior *inferior, const char *name, const RkValue *value,
                       RkAnswers *answers)
{
    inferior->backend->command->keep_python_value(
        inferior, *name ? name : NULL,
        !value->content && rk_python_is_literal(value->text) ? value->text : NULL);
    if (!*name) {
        reply_with_value(inferior, value, answers);
    }
}

void rk_python_reply_from_memory(RkInferior *inferior, const RkMixedStack *stack,
                                 RkPythonQuestion question, const RkPythonProblem *problem,
                                 RkAnswers *answers)
{
    const RkMixedFrame *frame = rk_mixed_stack_find_selected(stack, inferior);
    g_auto(RkHeapReading) reading = rk_reading_begin(stack->python ? stack->python->heap : NULL);
    g_auto(RkValueList) list = {0};
    g_autoptr(RkShape) shape = NULL;
    g_autofree char *name = NULL;
    if (question.kind == RK_PYTHON_ASK_KEEP) {
        name = g_strndup(question.argument, strcspn(question.argument, RK_PYTHON_STEP));
        question = (RkPythonQuestion){RK_PYTHON_ASK_OUTPUT, question.argument + strlen(name) + 1};
    }
    g_autofree char *argument =
        inferior->backend->command->expand_for_python(inferior, question.argument);
    read_answer(
        &(Answering){inferior, &reading, frame ? frame->python : NULL, &list.values, &shape},
        question.kind, argument);
    if (reading.error) {
        rk_inferior_refuse(inferior, answers, &rk_debugger_text_schema,
                           &(RkDebuggerText){reading.error});
    } else if (reading.need) {
        RkPythonProblem refusal = *problem;
        refusal.need = reading.need;
        refusal.subject = reading.subject;
        rk_inferior_refuse(inferior, answers, &rk_python_problem_schema, &refusal);
    } else if (shape) {
        rk_inferior_reply(inferior, answers, &rk_shape_schema, shape);
    } else if (name) {
        keep_value(inferior, name, list.values->pdata[0], answers);
    } else if (question.kind == RK_PYTHON_ASK_OUTPUT || question.kind == RK_PYTHON_ASK_WHOLE) {
        reply_with_value(inferior, list.values->pdata[0], answers);
    } else {
        rk_python_reply_with_values(inferior, &list, question.kind, answers);
    }
}
