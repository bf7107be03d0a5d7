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
#include "node/python_memory/operand_text.h"
#include "node/python_memory/python_arrays.h"
#include "node/python_memory/types.h"
#include "node/python_memory/variables.h"

#include <inttypes.h>

// The same as in rank/preload/python_helper.py.
enum {
    MAX_VALUE_BYTES = 65536,
    MAX_CHILD_BYTES = 1000,
    MAX_LISTED_BYTES = 200,
};

typedef struct {
    RkHeapReading *reading;
    const RkPythonFrame *frame;
    GPtrArray **values; // RkValue
    RkInferior *inferior;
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
    if (operand.kind == RK_OPERAND_ARRAY) {
        value->content = rk_content_read_array(answering->inferior, &operand.array->elements,
                                               max_bytes == MAX_VALUE_BYTES ? RK_CONTENT_NAMED
                                                                            : RK_CONTENT_LISTED);
    } else if (shown.digest) {
        RkContent content = {shown.digest, .is_partial = shown.is_incomplete};
        value->content = g_memdup2(&content, sizeof content);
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
        g_autoptr(GArray) children =
            rk_operand_list_children(reading, *value, g_ascii_strtoull(steps[0], NULL, 10));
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
    g_autoptr(GArray) children = rk_operand_list_children(reading, parent, first);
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

// Returns NULL if the reading has failed.
static RkShape *read_shape(const Answering *answering, const char *expression)
{
    RkHeapReading *reading = answering->reading;
    RkOperand operand = rk_python_evaluate(reading, answering->frame, expression);
    g_autoptr(RkContentListing) listing = NULL;
    if (operand.array) {
        listing = rk_content_listing_of_array(&operand.array->elements);
    } else if (operand.kind == RK_OPERAND_INT || operand.kind == RK_OPERAND_FLOAT) {
        g_auto(RkOperandText) shown = rk_operand_show(reading, operand, MAX_VALUE_BYTES);
        listing = rk_content_listing_of_text(
            operand.kind == RK_OPERAND_INT ? RK_ITEM_INTEGER : RK_ITEM_REAL, shown.text);
    } else if (operand.kind != RK_OPERAND_FAILED) {
        listing =
            rk_content_listing_of_text(RK_ITEM_OPAQUE, rk_operand_type_name(reading, operand));
    }
    return listing ? rk_content_shape_new(answering->inferior, listing) : NULL;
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
    } else if (question == RK_PYTHON_ASK_CHILDREN) {
        add_children(answering, argument);
    } else if (question == RK_PYTHON_ASK_LOCALS || question == RK_PYTHON_ASK_ARGS) {
        add_variables(answering, question == RK_PYTHON_ASK_ARGS);
    } else if (question == RK_PYTHON_ASK_VARIABLES) {
        add_variables(answering, true);
        add_variables(answering, false);
    } else {
        rk_reading_need(reading, RK_PYTHON_NEED_ASSIGNMENT, NULL);
    }
}

void rk_python_reply_from_memory(RkInferior *inferior, const RkMixedStack *stack,
                                 RkPythonQuestion question, const RkPythonProblem *problem,
                                 RkAnswers *answers)
{
    const RkMixedFrame *frame = rk_mixed_stack_find_selected(stack, inferior);
    g_auto(RkHeapReading) reading = rk_reading_begin(stack->python ? stack->python->heap : NULL);
    g_auto(RkValueList) list = {0};
    g_autofree char *argument =
        inferior->backend->command->expand_rank(question.argument, inferior->rank);
    Answering answering = {&reading, frame ? frame->python : NULL, &list.values, inferior};
    g_autoptr(RkShape) shape = NULL;
    if (answering.frame && question.kind == RK_PYTHON_ASK_SHAPE) {
        shape = read_shape(&answering, argument);
    } else {
        read_answer(&answering, question.kind, argument);
    }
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
    } else if (question.kind == RK_PYTHON_ASK_OUTPUT &&
               ((RkValue *)list.values->pdata[0])->content) {
        rk_inferior_reply(inferior, answers, &rk_value_schema, list.values->pdata[0]);
    } else if (question.kind == RK_PYTHON_ASK_OUTPUT) {
        rk_inferior_reply(inferior, answers, &rk_debugger_text_schema,
                          &(RkDebuggerText){((RkValue *)list.values->pdata[0])->text});
    } else {
        rk_python_reply_with_values(inferior, &list, question.kind, answers);
    }
}
