#include "front_end/verdict/stack_fork.h"

#include "common/base/scoped.h"
#include "node/runtimes/frame_roles.h"

static bool is_on_side(const RkStack *stack, const RkRankSet *culprits, bool of_culprits)
{
    return !stack->child && !stack->exception &&
           (of_culprits ? rk_rank_set_is_subset(stack->ranks, culprits)
                        : !rk_rank_set_intersects(stack->ranks, culprits));
}

// Returns the stack in MPI that most ranks have, of @culprits or of the others; or NULL.
static const RkStack *choose_stack(const RkReport *report, const RkRankSet *culprits,
                                   bool of_culprits)
{
    const RkStack *best = NULL;
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (!is_on_side(stack, culprits, of_culprits) ||
            (best && rk_rank_set_count(best->ranks) >= rk_rank_set_count(stack->ranks))) {
            continue;
        }
        RkActivity activity = rk_stack_activity(stack);
        best = activity.mpi && activity.place ? stack : best;
    }
    return best;
}

// Ranks in one MPI call have different stacks if they are at different places inside it.
static void add_ranks(RkStackFork *side, const RkStack *stack, size_t depth)
{
    if (side->line && depth < stack->frames->len &&
        rk_frame_same_place(rk_frames_at(stack->frames, depth), side->line)) {
        RkActivity activity = rk_stack_activity(stack);
        if (activity.mpi && activity.mpi_call.name == side->call) {
            rk_rank_set_add_all(side->ranks, stack->ranks);
        }
    }
}

bool rk_stack_fork_find(const RkReport *report, const RkRankSet *culprits, RkStackFork sides[2])
{
    const RkStack *stacks[2] = {choose_stack(report, culprits, true),
                                choose_stack(report, culprits, false)};
    if (!stacks[0] || !stacks[1]) {
        return false;
    }
    const GArray *a = stacks[0]->frames, *b = stacks[1]->frames;
    size_t depth = 0;
    while (depth < MIN(a->len, b->len) &&
           rk_frame_same_place(rk_frames_at(a, depth), rk_frames_at(b, depth))) {
        depth++;
    }
    if (depth == MIN(a->len, b->len) ||
        rk_frames_at(a, depth)->function != rk_frames_at(b, depth)->function) {
        return false;
    }
    for (int i = 0; i < 2; i++) {
        const RkFrame *line = rk_frames_at(stacks[i]->frames, depth);
        RkActivity activity = rk_stack_activity(stacks[i]);
        bool is_apart = line < activity.place && line->line && rk_frame_is_users(stacks[i], line) &&
                        line->file != activity.place->file;
        sides[i] = (RkStackFork){rk_rank_set_new(), is_apart ? line : NULL, activity.mpi_call.name};
        RK_FOREACH (const RkStack, stack, report->stacks) {
            if (is_on_side(stack, culprits, i == 0)) {
                add_ranks(&sides[i], stack, depth);
            }
        }
    }
    return true;
}
