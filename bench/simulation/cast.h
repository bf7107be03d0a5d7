/* Lets the ranks of a simulated job play those of a real one. A cast is an array that has, for each
 * real rank, the RkRankSet of those that play it. */
#pragma once

#include "common/base/scoped.h"
#include "common/model/report.h"

static GPtrArray *cast_new(const RkReport *real)
{
    GPtrArray *cast = g_ptr_array_new_with_free_func((GDestroyNotify)rk_rank_set_free);
    while (cast->len < real->size) {
        g_ptr_array_add(cast, rk_rank_set_new());
    }
    return cast;
}

static RkRankSet *recast(const RkRankSet *real, const GPtrArray *cast)
{
    RkRankSet *ranks = rk_rank_set_new();
    RK_FOREACH_RANK (rank, real) {
        rk_rank_set_add_all(ranks, cast->pdata[rank]);
    }
    return ranks;
}

/* Gives @part the stacks of the @real job, and what goes with them. */
static void cast_stacks(RkReport *part, const RkReport *real, const GPtrArray *cast)
{
    RK_FOREACH (const RkStack, original, real->stacks) {
        g_autoptr(RkStack) stack = rk_stack_copy(original);
        rk_rank_set_free(stack->ranks);
        stack->ranks = recast(original->ranks, cast);
        stack->threads = rk_rank_set_count(stack->ranks);
        if (stack->threads > 0) {
            rk_report_add_stack(part, g_steal_pointer(&stack));
        }
    }
    RK_FOREACH (const RkRankWaits, waits, real->thread_waits->items) {
        RkRankWaits copy = *waits;
        g_autoptr(RkRankSet) ranks = copy.ranks = recast(waits->ranks, cast);
        if (!rk_rank_set_is_empty(ranks)) {
            rk_thread_waits_add(part->thread_waits, &copy);
        }
    }
    RK_FOREACH (const RkLabel, label, real->collectives->items) {
        g_autoptr(RkRankSet) ranks = recast(label->ranks, cast);
        rk_labels_add(part->collectives, ranks, label->kind, label->text);
    }
}
