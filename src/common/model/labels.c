#include "common/model/labels.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

static void label_free(gpointer label)
{
    rk_rank_set_free(((RkLabel *)label)->ranks);
    g_free(label);
}

static guint label_hash(gconstpointer label)
{
    const RkLabel *self = label;
    return g_direct_hash(self->text) * 31 + g_direct_hash(self->kind);
}

static gboolean label_equal(gconstpointer a, gconstpointer b)
{
    const RkLabel *x = a, *y = b;
    return x->kind == y->kind && x->text == y->text && x->cause == y->cause;
}

RkLabels *rk_labels_new(void)
{
    RkLabels *labels = g_new(RkLabels, 1);
    labels->items = g_ptr_array_new_with_free_func(label_free);
    labels->index = g_hash_table_new(label_hash, label_equal);
    return labels;
}

void rk_labels_free(RkLabels *labels)
{
    if (labels) {
        g_hash_table_unref(labels->index);
        g_ptr_array_unref(labels->items);
        g_free(labels);
    }
}

static RkLabel *add(RkLabels *labels, const RkRankSet *ranks, const char *kind, const char *text,
                    RkUnreachedCause cause)
{
    RkLabel key = {.kind = rk_text_intern(kind), .text = rk_text_intern(text), .cause = cause};
    RkLabel *label = g_hash_table_lookup(labels->index, &key);
    if (!label) {
        key.ranks = rk_rank_set_new();
        label = g_memdup2(&key, sizeof key);
        g_ptr_array_add(labels->items, label);
        g_hash_table_add(labels->index, label);
    }
    rk_rank_set_add_all(label->ranks, ranks);
    return label;
}

RkLabel *rk_labels_add(RkLabels *labels, const RkRankSet *ranks, const char *kind, const char *text)
{
    return add(labels, ranks, kind, text, RK_UNREACHED_NONE);
}

void rk_labels_add_rank(RkLabels *labels, uint32_t rank, const char *kind, const char *text)
{
    g_autoptr(RkRankSet) ranks = rk_rank_set_new_single(rank);
    rk_labels_add(labels, ranks, kind, text);
}

void rk_labels_add_cause(RkLabels *labels, const RkRankSet *ranks, RkUnreachedCause cause,
                         const char *text)
{
    add(labels, ranks, NULL, text, cause);
}

void rk_labels_add_rank_cause(RkLabels *labels, uint32_t rank, RkUnreachedCause cause,
                              const char *text)
{
    g_autoptr(RkRankSet) ranks = rk_rank_set_new_single(rank);
    rk_labels_add_cause(labels, ranks, cause, text);
}

RkLabel *rk_labels_add_copy(RkLabels *labels, const RkLabel *label)
{
    return add(labels, label->ranks, label->kind, label->text, label->cause);
}

void rk_labels_add_all(RkLabels *labels, const RkLabels *other)
{
    RK_FOREACH (const RkLabel, label, other->items) {
        rk_labels_add_copy(labels, label);
    }
}

const RkLabel *rk_labels_find(const RkLabels *labels, uint32_t rank)
{
    RK_FOREACH (const RkLabel, label, labels->items) {
        if (rk_rank_set_contains(label->ranks, rank)) {
            return label;
        }
    }
    return NULL;
}

static bool is_among(RkUnreachedCause cause, const RkUnreachedCause *causes)
{
    for (; *causes != RK_UNREACHED_NONE; causes++) {
        if (*causes == cause) {
            return true;
        }
    }
    return false;
}

RkRankSet *rk_labels_ranks(const RkLabels *labels)
{
    return rk_labels_ranks_with(labels, NULL);
}

RkRankSet *rk_labels_ranks_with(const RkLabels *labels, const RkUnreachedCause *causes)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new();
    RK_FOREACH (const RkLabel, label, labels->items) {
        if (!causes || is_among(label->cause, causes)) {
            g_ptr_array_add(sets, label->ranks);
        }
    }
    return rk_rank_set_join((const RkRankSet **)sets->pdata, sets->len);
}

void rk_labels_keep(RkLabels *labels, const RkRankSet *ranks)
{
    for (size_t i = labels->items->len; i-- > 0;) {
        RkLabel *label = labels->items->pdata[i];
        rk_rank_set_keep(label->ranks, ranks);
        if (rk_rank_set_is_empty(label->ranks)) {
            g_hash_table_remove(labels->index, label);
            g_ptr_array_remove_index(labels->items, i);
        }
    }
}
