#include "common/protocol/answers.h"

#include "common/base/scoped.h"
#include "common/protocol/breakpoint_messages.h"
#include "common/protocol/command_messages.h"
#include "common/protocol/heap_messages.h"
#include "common/protocol/inspect_messages.h"
#include "common/protocol/run_messages.h"
#include "common/protocol/session_messages.h"
#include "common/protocol/source_messages.h"
#include "common/protocol/value_messages.h"

#include <stddef.h>

const RkSchema *const *const rk_answer_schemas[] = {
    rk_run_answers,     rk_breakpoint_answers, rk_inspect_answers,
    rk_source_answers,  rk_value_answers,      rk_heap_answers,
    rk_command_answers, rk_session_answers,    NULL};

static const RkField fields[] = {
    RK_FIELD(RkAnswer, ranks, RANKS, true),
    RK_FIELD(RkAnswer, error, BOOL),
    RK_FIELD(RkAnswer, thread, U32),
    {NULL},
};

static void answer_free(gpointer data)
{
    RkAnswer *answer = data;
    rk_rank_set_free(answer->ranks);
    rk_schema_free(answer->schema, answer->body);
    g_free(answer);
}

static guint answer_hash(gconstpointer data)
{
    const RkAnswer *answer = data;
    return rk_schema_hash(answer->schema, answer->body) + answer->thread;
}

static gboolean answer_equal(gconstpointer a, gconstpointer b)
{
    const RkAnswer *x = a, *y = b;
    return x->error == y->error && x->app == y->app && x->thread == y->thread &&
           x->schema == y->schema && rk_schema_equal(x->schema, x->body, y->body);
}

RkAnswers *rk_answers_new(void)
{
    RkAnswers answers = {g_ptr_array_new_with_free_func(answer_free),
                         g_hash_table_new(answer_hash, answer_equal)};
    return g_memdup2(&answers, sizeof answers);
}

void rk_answers_free(RkAnswers *answers)
{
    g_hash_table_unref(answers->index);
    g_ptr_array_unref(answers->items);
    g_free(answers);
}

void rk_answers_add(RkAnswers *answers, const RkAnswer *answer)
{
    RkAnswer *equal = g_hash_table_lookup(answers->index, answer);
    if (!equal) {
        equal = g_memdup2(answer, sizeof *answer);
        equal->ranks = rk_rank_set_new();
        equal->body = rk_schema_copy(answer->schema, answer->body);
        g_ptr_array_add(answers->items, equal);
        g_hash_table_add(answers->index, equal);
    }
    if (answer->ranks) {
        rk_rank_set_add_all(equal->ranks, answer->ranks);
    }
}

void rk_answers_add_rank(RkAnswers *answers, uint32_t rank, RkAnswer answer)
{
    g_autoptr(RkRankSet) ranks = rk_rank_set_new_single(rank);
    answer.ranks = ranks;
    rk_answers_add(answers, &answer);
}

void rk_answers_add_all(RkAnswers *answers, const RkAnswers *other)
{
    RK_FOREACH (const RkAnswer, answer, other->items) {
        rk_answers_add(answers, answer);
    }
}

void rk_answers_remove(RkAnswers *answers, const RkRankSet *ranks)
{
    for (size_t i = answers->items->len; i-- > 0;) {
        RkAnswer *answer = answers->items->pdata[i];
        rk_rank_set_remove_all(answer->ranks, ranks);
        if (rk_rank_set_is_empty(answer->ranks)) {
            g_hash_table_remove(answers->index, answer);
            g_ptr_array_remove_index(answers->items, i);
        }
    }
}

void rk_answers_clear(RkAnswers *answers)
{
    g_hash_table_remove_all(answers->index);
    g_ptr_array_set_size(answers->items, 0);
}

bool rk_answers_equal(const RkAnswers *a, const RkAnswers *b)
{
    RK_FOREACH (const RkAnswer, answer, a->items) {
        const RkAnswer *other = g_hash_table_lookup(b->index, answer);
        if (!other || !rk_rank_set_equal(answer->ranks, other->ranks)) {
            return false;
        }
    }
    return a->items->len == b->items->len;
}

static int compare_answers(gconstpointer a, gconstpointer b)
{
    const RkAnswer *x = *(RkAnswer *const *)a, *y = *(RkAnswer *const *)b;
    uint32_t first = rk_rank_set_next(x->ranks, 0), second = rk_rank_set_next(y->ranks, 0);
    int order = g_strcmp0(x->app, y->app);
    order = order ? order : (first > second) - (first < second);
    return order ? order : (x->thread > y->thread) - (x->thread < y->thread);
}

void rk_answers_sort(RkAnswers *answers)
{
    g_ptr_array_sort(answers->items, compare_answers);
}

json_t *rk_answers_to_json(const RkAnswers *answers)
{
    json_t *list = json_array();
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        json_t *object = rk_fields_to_json(fields, answer);
        json_object_set_new(object, "type", json_string(answer->schema->name));
        json_object_set_new(object, "body",
                            rk_fields_to_json(answer->schema->fields, answer->body));
        json_array_append_new(list, object);
    }
    return list;
}

static const RkSchema *find_schema(const char *name)
{
    for (const RkSchema *const *const *list = rk_answer_schemas; name && *list; list++) {
        for (const RkSchema *const *schema = *list; *schema; schema++) {
            if (g_str_equal((*schema)->name, name)) {
                return *schema;
            }
        }
    }
    return NULL;
}

void rk_answers_add_json(RkAnswers *answers, const json_t *json, const char *app)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        const json_t *object = json_array_get(json, i);
        RkAnswer answer = {.app = app};
        answer.schema = find_schema(json_string_value(json_object_get(object, "type")));
        if (answer.schema) {
            answer.body = rk_schema_from_json(answer.schema, json_object_get(object, "body"), NULL);
        }
        if (answer.body && rk_fields_from_json(fields, object, &answer, NULL)) {
            rk_answers_add(answers, &answer);
        }
        rk_rank_set_free(answer.ranks);
        rk_schema_free(answer.schema, answer.body);
    }
}
