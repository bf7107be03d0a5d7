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
    rk_rank_set_free(line->threads);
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
    return x->error == y->error && x->app == y->app && !x->thread == !y->thread &&
           here.has_state == there.has_state && here.file == there.file &&
           here.line == there.line && g_str_equal(first->text, second->text);
}

static RkAnswerLine *add_line(GPtrArray *lines, const RkAnswerLine *model, const RkRankSet *ranks)
{
    RkAnswerLine line = {rk_rank_set_copy(ranks), g_strdup(model->text), model->answer,
                         model->threads ? rk_rank_set_copy(model->threads) : rk_rank_set_new()};
    g_ptr_array_add(lines, g_memdup2(&line, sizeof line));
    return lines->pdata[lines->len - 1];
}

// Adds the answer of one thread, which has the words of @model. @alike has the lines with those
// words, among which each rank is once. So a line is split if only some of its ranks have answered.
static void add_thread(GPtrArray *lines, GPtrArray *alike, const RkAnswerLine *model)
{
    const RkAnswer *answer = model->answer;
    g_autoptr(RkRankSet) fresh = rk_rank_set_copy(answer->ranks);
    for (size_t i = alike->len; i-- > 0;) {
        RkAnswerLine *line = alike->pdata[i];
        g_autoptr(RkRankSet) others = rk_rank_set_copy(line->ranks);
        rk_rank_set_remove_all(others, answer->ranks);
        if (rk_rank_set_equal(others, line->ranks)) {
            continue;
        }
        if (!rk_rank_set_is_empty(others)) {
            g_ptr_array_add(alike, add_line(lines, line, others));
            rk_rank_set_remove_all(line->ranks, others);
        }
        rk_rank_set_add(line->threads, answer->thread);
        rk_rank_set_remove_all(fresh, line->ranks);
    }
    if (!rk_rank_set_is_empty(fresh)) {
        RkAnswerLine *line = add_line(lines, model, fresh);
        rk_rank_set_add(line->threads, answer->thread);
        g_ptr_array_add(alike, line);
    }
}

static void label_threads(RkAnswerLine *line)
{
    g_autofree char *words = line->text, *list = rk_rank_set_format(line->threads);
    line->text =
        g_strdup_printf("thread%s %s:%c%s", rk_rank_set_count(line->threads) > 1 ? "s" : "", list,
                        strchr(words, '\n') ? '\n' : ' ', words);
    line->label_length = strlen(line->text) - strlen(words);
}

GPtrArray *rk_answer_lines_new_packed(const RkAnswers *answers)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(line_free);
    g_autoptr(GHashTable) index = g_hash_table_new(line_hash, line_equal);
    g_autoptr(GHashTable) of_threads =
        g_hash_table_new_full(line_hash, line_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        RkAnswerLine line = {.text = rk_answer_describe(answer), .answer = answer};
        if (answer->thread) {
            GPtrArray *known = g_hash_table_lookup(of_threads, &line);
            g_autoptr(GPtrArray) alike = known ? g_ptr_array_ref(known) : g_ptr_array_new();
            add_thread(lines, alike, &line);
            if (!known && alike->len > 0) {
                g_hash_table_insert(of_threads, alike->pdata[0], g_ptr_array_ref(alike));
            }
            g_free(line.text);
            continue;
        }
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
    RK_FOREACH (RkAnswerLine, line, lines) {
        if (line->threads) {
            label_threads(line);
        }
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
            RkAnswerLine line = {
                rk_rank_set_copy(whole->ranks), g_strndup(start, end - start), whole->answer,
                whole->threads ? rk_rank_set_copy(whole->threads) : NULL, whole->label_length};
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
    if (line->threads) {
        json_object_set_new(object, "threads", rk_json_from_ranks(line->threads));
    }
    json_object_set_new(object, "text", json_string(line->text + line->label_length));
    return object;
}

char *rk_answer_lines_describe_omitted(size_t count)
{
    return g_strdup_printf("(%zu more; `values` lists all)", count);
}

bool rk_answer_ranks_are_cut(const RkRankSet *ranks)
{
    g_autofree char *brief = rk_rank_set_format_short(ranks, RK_MAX_LINE_RANK_CHARS);
    return rk_rank_set_count(ranks) > 0 && !g_ascii_isdigit(brief[strlen(brief) - 1]);
}
