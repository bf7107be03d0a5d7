#include "front_end/render/answer_lines.h"

#include "common/base/scoped.h"
#include "common/protocol/answer_facts.h"
#include "common/protocol/trace_batch.h"
#include "front_end/render/answer_text.h"

#include <string.h>

static const RkField fact_fields[] = {
    RK_FIELD(RkAnswerFacts, file, TEXT),
    RK_FIELD(RkAnswerFacts, line, U32),
    RK_FIELD(RkAnswerFacts, breakpoint, U32),
    {"pending", RK_FIELD_BOOL, offsetof(RkAnswerFacts, is_pending)},
    RK_FIELD(RkAnswerFacts, warp_file, TEXT),
    RK_FIELD(RkAnswerFacts, warp_line, U32),
    {NULL},
};

static void line_free(gpointer data)
{
    RkAnswerLine *line = data;
    rk_rank_set_free(line->ranks);
    g_free(line->text);
    g_free(line);
}

static guint line_hash(gconstpointer line)
{
    const RkAnswerLine *self = line;
    const RkTraceBatch *batch = rk_answer_as(self->answer, &rk_trace_batch_schema);
    return batch ? batch->first_hit : g_str_hash(self->text); // A batch has megabytes.
}

// The words name a file without its folder, so they can be the same for two places.
static gboolean line_equal(gconstpointer a, gconstpointer b)
{
    const RkAnswerLine *first = a, *second = b;
    const RkAnswer *x = first->answer, *y = second->answer;
    RkAnswerFacts here = rk_answer_facts(x), there = rk_answer_facts(y);
    return x->error == y->error && x->app == y->app && here.has_state == there.has_state &&
           here.file == there.file && here.line == there.line &&
           g_str_equal(first->text, second->text);
}

GPtrArray *rk_answer_lines_new_packed(const RkAnswers *answers)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(line_free);
    g_autoptr(GHashTable) index = g_hash_table_new(line_hash, line_equal);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        RkAnswerLine line = {.text = rk_answer_describe(answer), .answer = answer};
        RkAnswerLine *same = g_hash_table_lookup(index, &line);
        if (same) {
            rk_rank_set_add_all(same->ranks, answer->ranks);
            g_free(line.text);
            continue;
        }
        line.ranks = rk_rank_set_copy(answer->ranks);
        g_ptr_array_add(lines, g_memdup2(&line, sizeof line));
        g_hash_table_add(index, lines->pdata[lines->len - 1]);
    }
    return lines;
}

GPtrArray *rk_answer_lines_new(const RkAnswers *answers)
{
    g_autoptr(GPtrArray) packed = rk_answer_lines_new_packed(answers);
    GPtrArray *lines = g_ptr_array_new_with_free_func(line_free);
    RK_FOREACH (const RkAnswerLine, whole, packed) {
        bool is_batch = whole->answer->schema == &rk_trace_batch_schema;
        for (const char *start = whole->text, *end; start; start = *end ? end + 1 : NULL) {
            end = strchrnul(start, is_batch ? '\n' : '\0');
            RkAnswerLine line = {rk_rank_set_copy(whole->ranks), g_strndup(start, end - start),
                                 whole->answer};
            g_ptr_array_add(lines, g_memdup2(&line, sizeof line));
        }
    }
    return lines;
}

json_t *rk_answer_line_to_json(const RkAnswerLine *line, bool names_app)
{
    const RkAnswer *answer = line->answer;
    RkAnswerFacts facts = rk_answer_facts(answer);
    json_t *object = json_pack("{s:s*, s:o}", "app", names_app ? answer->app : NULL, "ranks",
                               rk_json_from_ranks(line->ranks));
    if (answer->error) {
        json_object_set_new(object, "error", json_true());
    }
    if (facts.has_state) {
        json_object_set_new(object, "state", json_string(rk_run_state_name(facts.state)));
    }
    g_autoptr(json_t) others = rk_fields_to_json(fact_fields, &facts);
    json_object_update(object, others);
    json_object_set_new(object, "text", json_string(line->text));
    return object;
}

char *rk_answer_lines_describe_omitted(size_t count)
{
    return g_strdup_printf("(%zu more; `values` lists all)", count);
}
