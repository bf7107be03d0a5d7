#include "front_end/session/variables.h"

#include "common/base/scoped.h"
#include "common/protocol/command_messages.h"
#include "front_end/render/variable_text.h"
#include "front_end/session/content_differences.h"
#include "front_end/session/requests.h"
#include "front_end/session/slice_origins.h"

#include <inttypes.h>

static void copy_request(const RkValuesRequest *from, RkValuesRequest *to)
{
    g_autofree RkValuesRequest *copy = rk_schema_copy(&rk_values_request_schema, from);
    *to = *copy;
}

// Returns a variable without values, which selects the same as @model.
static RkVariable *variable_new_like(const RkVariable *model, const char *name)
{
    RkVariable *variable = g_new(RkVariable, 1);
    *variable = (RkVariable){g_strdup(name), g_strdup(model->expression), rk_answers_new()};
    copy_request(&model->children, &variable->children);
    return variable;
}

RkVariable *rk_variable_copy(const RkVariable *variable)
{
    RkVariable *copy = variable_new_like(variable, variable->name);
    copy->is_rank_group = variable->is_rank_group;
    rk_answers_add_all(copy->values, variable->values);
    return copy;
}

void rk_variable_free(RkVariable *variable)
{
    g_free(variable->name);
    g_free(variable->expression);
    rk_answers_free(variable->values);
    rk_schema_clear(&rk_values_request_schema, &variable->children);
    g_free(variable);
}

static GPtrArray *list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)rk_variable_free);
}

// Returns a variable without values for @value, which is in an answer to @request.
static RkVariable *variable_new(const RkValuesRequest *request, const RkValue *value)
{
    bool is_rest = value->kind == RK_VALUE_REST, has_path = value->needs_path || !value->expression;
    RkVariable model = {.expression = value->expression,
                        .children = {RK_VALUES_OF_CHILDREN,
                                     has_path ? request->expression : value->expression,
                                     has_path ? request->path : NULL, is_rest ? value->first : 0}};
    RkVariable *variable = variable_new_like(&model, value->name);
    if (has_path && !is_rest) {
        RkValueStep *step = rk_schema_list_add(&rk_value_step_schema, &variable->children.path);
        *step = (RkValueStep){g_strdup(value->name), request->first};
    }
    return variable;
}

static void add_value(RkVariable *variable, const RkAnswer *answer, const RkValue *value)
{
    rk_answers_add(variable->values, &(RkAnswer){.ranks = answer->ranks,
                                                 .app = answer->app,
                                                 .error = value->kind == RK_VALUE_ERROR,
                                                 .schema = &rk_value_schema,
                                                 .body = (void *)value});
}

static const GPtrArray *find_values(const RkAnswer *answer)
{
    const RkValueList *list = rk_answer_as(answer, &rk_value_list_schema);
    return list ? list->values : NULL;
}

static void ask_values(RkSession *session, const RkSelection *ranks, const RkValuesRequest *request,
                       RkAnswers *answers)
{
    rk_session_ask_stopped_ranks(session, ranks, &rk_values_request_schema, request, answers);
    rk_contents_tell_apart(session, answers);
}

// Adds the value of the expression to @variable. Returns the ranks that have found none.
static RkSelection *read_value(RkSession *session, const RkSelection *ranks, RkVariable *variable)
{
    RkValuesRequest request = {RK_VALUES_OF_EXPRESSION, variable->children.expression};
    g_autoptr(RkAnswers) answers = rk_answers_new();
    ask_values(session, ranks, &request, answers);
    RkSelection *lacking = rk_selection_new();
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        const GPtrArray *values = find_values(answer);
        if (answer->error) {
            rk_answers_add(variable->values, answer);
        } else if (rk_list_length(values) > 0) {
            add_value(variable, answer, values->pdata[0]);
        } else {
            rk_selection_add(lacking, rk_apps_find(session->apps, answer->app), answer->ranks);
        }
    }
    return lacking;
}

RkVariable *rk_variable_evaluate(RkSession *session, const RkSelection *ranks,
                                 const char *expression)
{
    RkVariable model = {.expression = (char *)expression,
                        .children = {RK_VALUES_OF_CHILDREN, (char *)expression}};
    RkVariable *variable = variable_new_like(&model, expression);
    g_autoptr(RkSelection) lacking = read_value(session, ranks, variable);
    // `output` gives the reason, with advice.
    if (lacking->len > 0) {
        RkVariableRequest request = {RK_VARIABLE_EVALUATE, (char *)expression,
                                     .is_read_only = true};
        rk_session_ask(session, lacking, &rk_variable_request_schema, &request, variable->values);
    }
    rk_answers_sort(variable->values);
    return variable;
}

// Returns a variable for each name in the @answers to @request.
static GPtrArray *collect(const RkValuesRequest *request, const RkAnswers *answers)
{
    GPtrArray *list = list_new();
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        const GPtrArray *values = find_values(answer);
        RK_FOREACH (const RkValue, value, values) {
            RkVariable *variable = g_hash_table_lookup(by_name, value->name);
            if (!variable) {
                g_ptr_array_add(list, variable = variable_new(request, value));
                g_hash_table_insert(by_name, variable->name, variable);
            }
            add_value(variable, answer, value);
        }
    }
    RK_FOREACH (RkVariable, variable, list) {
        rk_answers_sort(variable->values);
    }
    return list;
}

static GPtrArray *list_locals(RkSession *session, const RkSelection *ranks, RkValuesWanted wanted)
{
    RkValuesRequest request = {wanted, ""};
    g_autoptr(RkAnswers) answers = rk_answers_new();
    ask_values(session, ranks, &request, answers);
    return collect(&request, answers);
}

GPtrArray *rk_variables_list_locals(RkSession *session, const RkSelection *ranks)
{
    return list_locals(session, ranks, RK_VALUES_OF_LOCALS);
}

GPtrArray *rk_variables_list_plain_locals(RkSession *session, const RkSelection *ranks)
{
    return list_locals(session, ranks, RK_VALUES_OF_PLAIN_LOCALS);
}

bool rk_variable_has_value(const RkVariable *variable)
{
    RK_FOREACH (const RkAnswer, answer, variable->values->items) {
        if (!answer->error) {
            return true;
        }
    }
    return false;
}

static bool has_children(const RkVariable *variable)
{
    RK_FOREACH (const RkAnswer, answer, variable->values->items) {
        const RkValue *value = rk_answer_as(answer, &rk_value_schema);
        if (value && value->n_children != 0) {
            return true;
        }
    }
    return false;
}

bool rk_variable_has_parts(const RkVariable *variable)
{
    return has_children(variable) ||
           (rk_variable_has_value(variable) && !rk_values_are_uniform(variable->values));
}

static RkSelection *select_ranks(const RkSession *session, const RkVariable *variable,
                                 bool takes_errors)
{
    RkSelection *ranks = rk_selection_new();
    RK_FOREACH (const RkAnswer, answer, variable->values->items) {
        RkApp *app = rk_apps_find(session->apps, answer->app);
        if (app && (takes_errors || !answer->error)) {
            rk_selection_add(ranks, app, answer->ranks);
        }
    }
    return ranks;
}

RkSelection *rk_variable_ranks(const RkSession *session, const RkVariable *variable)
{
    return select_ranks(session, variable, true);
}

// @answer is one of @answers, which are about @variable.
static RkVariable *rank_group_new(const RkVariable *variable, const RkAnswers *answers,
                                  const RkAnswer *answer)
{
    g_autofree char *name = rk_value_name_ranks(answers, answer);
    RkVariable *group = variable_new_like(variable, name);
    group->is_rank_group = true;
    rk_answers_add(group->values, answer);
    return group;
}

// Returns false unless all @ranks have the same origin for the first axis of @expression.
static bool find_common_origin(RkSession *session, const RkSelection *ranks, const char *expression,
                               RkSliceStart *common)
{
    g_autoptr(RkSliceOrigins) origins = rk_slice_origins_read(session, ranks, expression, false, 0);
    *common = (RkSliceStart){0};
    RK_FOREACH_VALUE (const RkAppRanks, part, ranks) {
        RK_FOREACH_RANK (rank, part->ranks) {
            RkSliceStart own;
            if (!rk_slice_origins_find(origins, part->app->name, rank, 0, &own) ||
                (common->step && (own.first != common->first || own.step != common->step))) {
                return false;
            }
            *common = own;
        }
    }
    return common->step != 0;
}

static gboolean renumber(const GMatchInfo *match, GString *name, gpointer data)
{
    const RkSliceStart *origin = data;
    g_autofree char *position = g_match_info_fetch(match, 0);
    g_string_append_printf(name, "%" PRId64,
                           origin->first + origin->step * g_ascii_strtoll(position, NULL, 10));
    return false;
}

// Names the @elements of a slice in C or Python by their subscripts in the whole array.
static void name_by_origin(RkSession *session, const RkSelection *ranks, const RkVariable *slice,
                           GPtrArray *elements)
{
    RkSliceStart origin;
    if (rk_list_length(slice->children.path) > 0 ||
        !find_common_origin(session, ranks, slice->children.expression, &origin)) {
        return;
    }
    g_autoptr(GRegex) number = g_regex_new("\\d+", G_REGEX_RAW, 0, NULL);
    RK_FOREACH (RkVariable, element, elements) {
        if (*element->name == '[') {
            g_autofree char *old = element->name;
            element->name = g_regex_replace_eval(number, old, -1, 0, 0, renumber, &origin, NULL);
        }
    }
}

static GPtrArray *list_children(RkSession *session, const RkVariable *variable)
{
    g_autoptr(RkSelection) ranks = select_ranks(session, variable, false);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    ask_values(session, ranks, &variable->children, answers);
    GPtrArray *list = collect(&variable->children, answers);
    name_by_origin(session, ranks, variable, list);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        if (answer->error) {
            RkVariable *failure = rank_group_new(variable, answers, answer);
            g_clear_pointer(&failure->expression, g_free);
            g_ptr_array_add(list, failure);
        }
    }
    return list;
}

GPtrArray *rk_variable_list_parts(RkSession *session, const RkVariable *variable)
{
    if (has_children(variable)) {
        return list_children(session, variable);
    }
    GPtrArray *list = list_new();
    RK_FOREACH (const RkAnswer, answer, variable->values->items) {
        g_ptr_array_add(list, rank_group_new(variable, variable->values, answer));
    }
    return list;
}
