#include "front_end/session/content_differences.h"

#include "common/protocol/value_messages.h"
#include "front_end/session/app_requests.h"

#include <string.h>

enum {
    MAX_SEARCHES = 16, // For one request. The values after those show their digests.
};

// The ranks of one application in which a value has one content.
typedef struct {
    const char *app;
    uint32_t rank, n_ranks; // The lowest of them, and their number.
    GPtrArray *contents;    // RkContent: its copies, in all answers that have it.
    uint32_t thread;        // Of the first such answer.
} Variant;

static void variant_free(gpointer variant)
{
    g_ptr_array_unref(((Variant *)variant)->contents);
    g_free(variant);
}

static const RkContent *content_of(const Variant *variant)
{
    return variant->contents->pdata[0];
}

// @alike leads from a value's name and text to its Variants. @seen counts the values of @answer so
// far by their names, since each frame of a recursion has its own variable of one name.
static void add_value(GHashTable *alike, GHashTable *seen, const RkAnswer *answer,
                      const RkValue *value)
{
    if (!value || !value->content) {
        return;
    }
    guint n_earlier = GPOINTER_TO_UINT(g_hash_table_lookup(seen, value->name));
    g_hash_table_insert(seen, value->name, GUINT_TO_POINTER(n_earlier + 1));
    g_autofree char *key = g_strdup_printf("%s\n%u\n%s", value->name, n_earlier, value->text);
    GPtrArray *variants = g_hash_table_lookup(alike, key);
    if (!variants) {
        variants = g_ptr_array_new_with_free_func(variant_free);
        g_hash_table_insert(alike, g_steal_pointer(&key), variants);
    }
    Variant *same = NULL;
    RK_FOREACH (Variant, variant, variants) {
        same = content_of(variant)->digest == value->content->digest ? variant : same;
    }
    if (!same) {
        Variant first = {answer->app, rk_rank_set_next(answer->ranks, 0), 0, g_ptr_array_new(),
                         answer->thread};
        g_ptr_array_add(variants, same = g_memdup2(&first, sizeof first));
    }
    same->n_ranks += rk_rank_set_count(answer->ranks);
    g_ptr_array_add(same->contents, value->content);
}

static void part_free(RkContentPart *part)
{
    rk_schema_free(&rk_content_part_schema, part);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkContentPart, part_free)

static RkContentPart *ask(RkSession *session, const Variant *variant, int64_t first, int64_t step)
{
    g_autoptr(RkRankSet) rank = rk_rank_set_new_single(variant->rank);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_app_ask(rk_apps_find(session->apps, variant->app), rank, &rk_content_request_schema,
               &(RkContentRequest){content_of(variant)->digest, first, step}, answers);
    const RkContentPart *part =
        answers->items->len ? rk_answer_as(answers->items->pdata[0], &rk_content_part_schema)
                            : NULL;
    bool is_whole = part && (step == 0 || (part->sums && g_bytes_get_size(part->sums) ==
                                                             RK_CONTENT_RUNS * sizeof(uint64_t)));
    return is_whole ? rk_schema_copy(&rk_content_part_schema, part) : NULL;
}

// Returns the first position at which they differ, or -1.
static int64_t find_position(RkSession *session, const Variant *own, const Variant *other)
{
    int64_t first = 0, count = MAX(content_of(own)->n_positions, content_of(other)->n_positions);
    while (count > 1) {
        count = (count - 1) / RK_CONTENT_RUNS + 1;
        g_autoptr(RkContentPart) ours = ask(session, own, first, count),
                                 theirs = ours ? ask(session, other, first, count) : NULL;
        if (!theirs || g_bytes_equal(ours->sums, theirs->sums)) {
            return -1;
        }
        const char *a = g_bytes_get_data(ours->sums, NULL),
                   *b = g_bytes_get_data(theirs->sums, NULL);
        for (size_t at = 0; memcmp(a + at, b + at, sizeof(uint64_t)) == 0; at += sizeof(uint64_t)) {
            first += count;
        }
    }
    return first;
}

// With @other NULL, @own is the one that the rest are compared with. If there are several
// others, two may first differ from it in the same way, and so they keep their digests.
static void tell_apart(RkSession *session, const Variant *own, const Variant *other,
                       bool is_only_other)
{
    int64_t position = other ? find_position(session, own, other) : -1;
    g_autoptr(RkContentPart) ours = position < 0 ? NULL : ask(session, own, position, 0),
                             theirs = ours ? ask(session, other, position, 0) : NULL;
    RK_FOREACH (RkContent, content, own->contents) {
        content->is_told_apart = !other || (theirs && is_only_other);
        if (theirs) {
            RkContentDifference difference = {other->rank,
                                              other->app == own->app ? NULL : other->app,
                                              g_strdup(ours->name),
                                              g_strdup(ours->text),
                                              g_strdup(theirs->name),
                                              g_strdup(theirs->text),
                                              other->thread};
            content->difference = g_memdup2(&difference, sizeof difference);
        }
    }
}

static void tell_variants_apart(RkSession *session, const GPtrArray *variants, size_t *n_searches)
{
    const Variant *commonest = variants->pdata[0];
    RK_FOREACH (const Variant, variant, variants) {
        commonest = variant->n_ranks > commonest->n_ranks ? variant : commonest;
        // A value that is shown for one rank alone claims nothing about any other.
        if (variants->len == 1 && variant->n_ranks == 1) {
            ((RkContent *)variant->contents->pdata[0])->is_partial = false;
        }
    }
    tell_apart(session, commonest, NULL, false);
    RK_FOREACH (const Variant, variant, variants) {
        if (variant != commonest && (*n_searches)++ < MAX_SEARCHES) {
            tell_apart(session, variant, commonest, variants->len == 2);
        }
    }
}

void rk_contents_tell_apart(RkSession *session, RkAnswers *answers)
{
    g_autoptr(GHashTable) alike =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        const RkValueList *list = rk_answer_as(answer, &rk_value_list_schema);
        g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
        add_value(alike, seen, answer, rk_answer_as(answer, &rk_value_schema));
        for (size_t i = 0; list && i < rk_list_length(list->values); i++) {
            add_value(alike, seen, answer, list->values->pdata[i]);
        }
    }
    if (g_hash_table_size(alike) == 0) {
        return;
    }
    g_autoptr(GList) groups = g_hash_table_get_values(alike);
    size_t n_searches = 0;
    for (const GList *group = groups; group; group = group->next) {
        tell_variants_apart(session, group->data, &n_searches);
    }
    // The answers are indexed by what they hold, which has changed.
    g_autoptr(RkAnswers) changed = rk_answers_new();
    rk_answers_add_all(changed, answers);
    rk_answers_clear(answers);
    rk_answers_add_all(answers, changed);
}
