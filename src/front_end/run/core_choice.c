#include "front_end/run/core_choice.h"

#include "common/base/scoped.h"
#include "node/runtimes/frame_roles.h"

typedef struct {
    const RkReport *report;
    GArray *ranks;
    GPtrArray *shapes; // The essential frames of the stacks that those ranks have.
} Choice;

static gboolean are_frames_equal(gconstpointer a, gconstpointer b)
{
    return rk_frames_equal(a, b);
}

// Stacks that differ only in where they spin inside MPI count as the same.
static void choose_if_new(Choice *choice, uint32_t rank)
{
    bool is_new = false;
    RK_FOREACH (const RkStack, stack, choice->report->stacks) {
        if (stack->child || !(rk_stack_is_main(stack) || stack->failed) ||
            !rk_rank_set_contains(stack->ranks, rank)) {
            continue;
        }
        g_autoptr(GArray) shape = rk_stack_essential_frames(stack);
        if (!g_ptr_array_find_with_equal_func(choice->shapes, shape, are_frames_equal, NULL)) {
            g_ptr_array_add(choice->shapes, g_steal_pointer(&shape));
            is_new = true;
        }
    }
    g_array_append_vals(choice->ranks, &rank, is_new);
}

GArray *rk_choose_core_ranks(const RkReport *report, uint32_t limit)
{
    g_autoptr(GPtrArray) shapes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    Choice choice = {report, g_array_new(false, false, sizeof(uint32_t)), shapes};
    if (report->verdict) {
        RK_FOREACH (const RkParty, culprit, report->verdict->culprits) {
            if (choice.ranks->len < limit) {
                choose_if_new(&choice, rk_rank_set_next(culprit->ranks, 0));
            }
        }
    }
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (choice.ranks->len < limit && rk_stack_is_main(stack)) {
            choose_if_new(&choice, rk_rank_set_next(stack->ranks, 0));
        }
    }
    return choice.ranks;
}
