#include "front_end/session/lockstep_groups.h"

#include "common/base/scoped.h"
#include "front_end/render/comparison_text.h"
#include "front_end/session/app_states.h"

RkLockstepGroup *rk_lockstep_group_new(RkApp *const apps[2], uint32_t rank, bool takes_rest,
                                       size_t n_assertions)
{
    RkLockstepGroup group = {{apps[0], apps[1]}, .visits = g_new0(uint32_t, n_assertions)};
    for (size_t side = 0; side < 2; side++) {
        group.ranks[side] = rk_rank_set_new_single(rank);
        rk_rank_set_add_range(group.ranks[side], rank, takes_rest ? apps[side]->size - 1 : rank);
    }
    return g_memdup2(&group, sizeof group);
}

void rk_lockstep_group_free(RkLockstepGroup *group)
{
    rk_rank_set_free(group->ranks[0]);
    rk_rank_set_free(group->ranks[1]);
    g_free(group->visits);
    g_free(group);
}

bool rk_lockstep_group_is_at_place(const RkLockstepGroup *group)
{
    const RkLockstepStatus *statuses = group->statuses;
    return statuses[0].is_shared && statuses[1].is_shared &&
           statuses[0].kind == RK_LOCKSTEP_AT_PLACE && statuses[1].kind == RK_LOCKSTEP_AT_PLACE &&
           statuses[0].breakpoint == statuses[1].breakpoint;
}

bool rk_lockstep_group_has_running(const RkLockstepGroup *group)
{
    return group->statuses[0].has_running || group->statuses[1].has_running;
}

// Returns the ranks of @own that have @status. If none has, returns the ranks that do have it, such
// as another group's crashed ranks.
static RkRankSet *find_ranks_with_status(const RkLockstepStatus *status, const RkRankSet *own)
{
    const RkRankSet *with_status = status->change ? status->change->ranks : own;
    RkRankSet *ranks = rk_rank_set_copy(with_status);
    if (rk_rank_set_intersects(ranks, own)) {
        rk_rank_set_keep(ranks, own);
    }
    return ranks;
}

RkDifference rk_lockstep_group_find_divergence(const RkLockstepGroup *group)
{
    static const RkDifferenceKind kinds[] = {
        [RK_LOCKSTEP_AT_PLACE] = RK_DIFFERENCE_VISITS, [RK_LOCKSTEP_ENDED] = RK_DIFFERENCE_VISITS,
        [RK_LOCKSTEP_RUNNING] = RK_DIFFERENCE_HANG,    [RK_LOCKSTEP_FAILED] = RK_DIFFERENCE_EXIT,
        [RK_LOCKSTEP_CRASHED] = RK_DIFFERENCE_CRASH,
    };
    const RkLockstepStatus *statuses = group->statuses;
    RkDifference difference = {kinds[MAX(statuses[0].kind, statuses[1].kind)]};
    for (size_t side = 0; side < 2; side++) {
        difference.ranks[side] = find_ranks_with_status(&statuses[side], group->ranks[side]);
        difference.value[side] = rk_comparison_describe_ranks(
            statuses[side].change, statuses[side].kind == RK_LOCKSTEP_AT_PLACE);
    }
    return difference;
}

RkSelection *rk_lockstep_groups_select(const GPtrArray *groups, size_t side)
{
    RkSelection *selection = rk_selection_new();
    RK_FOREACH (const RkLockstepGroup, group, groups) {
        rk_selection_add(selection, group->apps[side], group->ranks[side]);
    }
    return selection;
}

void rk_lockstep_groups_update(const GPtrArray *groups, const RkRankSet *breakpoints)
{
    RK_FOREACH (RkLockstepGroup, group, groups) {
        for (size_t side = 0; side < 2 && !group->is_done; side++) {
            group->statuses[side] =
                rk_lockstep_status_find(group->apps[side], group->ranks[side], breakpoints);
        }
    }
}

static bool sides_differ(const RkLockstepGroup *group)
{
    return group->statuses[0].kind != group->statuses[1].kind;
}

// Of the groups whose sides differ, the one with the fewest visits keeps the others waiting.
static bool is_likelier_cause(const RkLockstepGroup *group, const RkLockstepGroup *other)
{
    return sides_differ(group) && (!sides_differ(other) || group->n_visits < other->n_visits);
}

RkLockstepGroup *rk_lockstep_groups_find_cause(const GPtrArray *groups,
                                               const RkRankSet *breakpoints)
{
    RkLockstepGroup *chosen = NULL;
    rk_lockstep_groups_update(groups, breakpoints);
    RK_FOREACH (RkLockstepGroup, group, groups) {
        if (!group->is_done && (!chosen || is_likelier_cause(group, chosen))) {
            chosen = group;
        }
    }
    // If any rank has crashed or failed, report that instead of the waits that it has caused.
    for (size_t side = 0; chosen && side < 2; side++) {
        const RkApp *app = chosen->apps[side];
        g_autoptr(RkRankSet) all = rk_app_ranks_in_state(app, RK_IS_ANY & ~RK_IS_RELEASED);
        RkLockstepStatus worst = rk_lockstep_status_find(app, all, breakpoints);
        if (worst.kind > RK_LOCKSTEP_RUNNING) {
            chosen->statuses[side] = worst;
        }
    }
    return chosen;
}
