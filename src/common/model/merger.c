#include "common/model/merger.h"

#include "common/base/scoped.h"

// Returns *@ranks, and leaves only the lowest of them in their place.
static RkRankSet *thin_out(RkRankSet **ranks)
{
    RkRankSet *all = *ranks;
    *ranks = rk_rank_set_is_empty(all) ? rk_rank_set_new()
                                       : rk_rank_set_new_single(rk_rank_set_next(all, 0));
    return all;
}

static void defer(RkMerger *merger, RkRankSet *target, RkRankSet *ranks)
{
    GPtrArray *sets = g_hash_table_lookup(merger->deferred, target);
    if (!sets) {
        sets = g_ptr_array_new_with_free_func((GDestroyNotify)rk_rank_set_free);
        g_hash_table_insert(merger->deferred, target, sets);
    }
    g_ptr_array_add(sets, ranks);
}

static void defer_labels(RkMerger *merger, RkLabels *sum, const RkLabels *part)
{
    RK_FOREACH (RkLabel, label, part->items) {
        RkRankSet *ranks = thin_out(&label->ranks);
        defer(merger, rk_labels_add_copy(sum, label)->ranks, ranks);
    }
}

void rk_merger_add(RkMerger *merger, RkReport *part)
{
    if (!merger->sum) {
        *merger =
            (RkMerger){rk_report_new(),
                       g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
    }
    RkReport *sum = merger->sum;
    g_autoptr(GPtrArray) stack_ranks = g_ptr_array_new();
    RK_FOREACH (RkStack, stack, part->stacks) {
        g_ptr_array_add(stack_ranks, thin_out(&stack->ranks));
    }
    g_autoptr(GPtrArray) waiting_ranks = g_ptr_array_new();
    RK_FOREACH (RkRankWaits, waits, part->thread_waits->items) {
        g_ptr_array_add(waiting_ranks, thin_out(&waits->ranks));
    }
    defer_labels(merger, sum->collectives, part->collectives);
    defer_labels(merger, sum->unreached, part->unreached);
    defer_labels(merger, sum->notes, part->notes);
    defer(merger, sum->moving, thin_out(&part->moving));
    rk_report_merge(sum, part);
    for (size_t i = 0; i < part->stacks->len; i++) {
        const RkStack *equal = g_hash_table_lookup(sum->stack_index, part->stacks->pdata[i]);
        defer(merger, equal->ranks, stack_ranks->pdata[i]);
    }
    for (size_t i = 0; i < waiting_ranks->len; i++) {
        const RkRankWaits *equal =
            g_hash_table_lookup(sum->thread_waits->index, part->thread_waits->items->pdata[i]);
        defer(merger, equal->ranks, waiting_ranks->pdata[i]);
    }
    rk_report_free(part);
}

static void settle(gpointer target, gpointer data, gpointer unused G_GNUC_UNUSED)
{
    const GPtrArray *sets = data;
    g_autoptr(RkRankSet) all = rk_rank_set_join((const RkRankSet **)sets->pdata, sets->len);
    rk_rank_set_add_all(target, all);
}

RkReport *rk_merger_finish(RkMerger *merger)
{
    if (merger->sum) {
        g_hash_table_foreach(merger->deferred, settle, NULL);
        g_clear_pointer(&merger->deferred, g_hash_table_unref);
    }
    return g_steal_pointer(&merger->sum);
}
