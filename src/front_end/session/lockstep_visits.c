#include "front_end/session/lockstep_visits.h"

#include "common/base/error.h"
#include "common/base/scoped.h"

// Tests whether a difference at the next visit of @group would come before the one that is known.
static bool may_differ_sooner(const RkLockstepJudge *judge, const RkLockstepGroup *group)
{
    return !judge->lockstep->difference.kind || group->n_visits < judge->visits_before_difference;
}

static void keep_if_sooner(RkLockstepJudge *judge, const RkDifference *found,
                           const RkLockstepGroup *group, size_t place)
{
    if (!may_differ_sooner(judge, group)) {
        return;
    }
    RkDifference *kept = &judge->lockstep->difference;
    rk_difference_clear(kept);
    *kept = rk_difference_copy(found);
    kept->visit = group->visits[place] + 1;
    for (size_t side = 0; side < 2; side++) {
        kept->at[side] = g_strdup(rk_assertion_at(judge->lockstep->assertions, place)->at[side]);
    }
    judge->lockstep->is_doubtful =
        (found->kind == RK_DIFFERENCE_VALUE || found->kind == RK_DIFFERENCE_VISITS) &&
        rk_lockstep_place_is_optimised(judge->breakpoints, place);
    judge->visits_before_difference = group->n_visits;
}

static size_t find_place(const RkLockstepJudge *judge, const RkLockstepStatus *status)
{
    return status->breakpoint - judge->breakpoints->first_number;
}

// @parts are the two runs' ranks, which have all made as many visits as the group @first.
static bool check_assertion(RkLockstepJudge *judge, size_t index, const RkAppRanks parts[2],
                            const RkLockstepGroup *first, GError **error)
{
    RkLockstep *lockstep = judge->lockstep;
    RkAssertion *assertion = rk_assertion_at(lockstep->assertions, index);
    size_t place = rk_assertions_find_place(lockstep->assertions, index);
    uint32_t visit = first->visits[place] + 1;
    RkOperand operands[2];
    for (size_t side = 0; side < 2; side++) {
        operands[side] = (RkOperand){parts[side].app, parts[side].ranks,
                                     assertion->expression[side], assertion->layout[side]};
    }
    g_auto(RkDifference) difference = {0};
    g_autoptr(GPtrArray) omitted = rk_omitted_new();
    if (!rk_operands_compare(operands, lockstep->tolerance, &difference, omitted, lockstep->notes,
                             error)) {
        g_prefix_error(error, "at visit %u of %s, ", visit, assertion->at[0]);
        return false;
    }
    assertion->n_visits = MAX(assertion->n_visits, visit);
    if (difference.kind) {
        assertion->n_failed = MIN(assertion->n_failed + 1, assertion->n_visits);
        keep_if_sooner(judge, &difference, first, place);
    }
    assertion->n_incomplete = MIN(assertion->n_incomplete + (omitted->len && !difference.kind),
                                  assertion->n_visits - assertion->n_failed);
    rk_omitted_add_all(lockstep->omitted, omitted);
    return true;
}

// The @groups are all at the same visit of @place.
static bool compare_visit(RkLockstepJudge *judge, const GPtrArray *groups, size_t place,
                          GError **error)
{
    const GArray *assertions = judge->lockstep->assertions;
    g_autoptr(RkSelection) ours = rk_lockstep_groups_select(groups, 0),
                           theirs = rk_lockstep_groups_select(groups, 1);
    const RkAppRanks parts[] = {g_array_index(ours, RkAppRanks, 0),
                                g_array_index(theirs, RkAppRanks, 0)};
    rk_enter_procedures(judge->session, &parts[0]);
    rk_enter_procedures(judge->session, &parts[1]);
    for (size_t i = place; i < assertions->len; i++) {
        if (rk_assertions_find_place(assertions, i) == place &&
            !check_assertion(judge, i, parts, groups->pdata[0], error)) {
            return false;
        }
    }
    RK_FOREACH (RkLockstepGroup, group, groups) {
        group->visits[place]++;
        group->n_visits++;
    }
    return true;
}

// Tests whether both runs have gone wrong, or ended, in the same way.
static bool are_alike(const RkLockstepStatus statuses[2])
{
    if (statuses[0].kind != statuses[1].kind) {
        return false;
    }
    return statuses[0].kind == RK_LOCKSTEP_AT_PLACE
               ? !statuses[0].is_shared && !statuses[1].is_shared
               : statuses[0].exit_status == statuses[1].exit_status;
}

// Returns the side with ranks that are out of reach, which may have done anything; or -1.
static int find_lost_side(const RkLockstepGroup *group)
{
    for (int side = 0; side < 2; side++) {
        const RkAnswer *change = group->statuses[side].change;
        if (change && rk_answer_has_state(change, RK_IS_LOST)) {
            return side;
        }
    }
    return -1;
}

static bool fail_lost(const RkLockstepGroup *group, size_t side, GError **error)
{
    g_autofree char *message =
        rk_comparison_describe_loss(group->n_visits, group->statuses[side].change);
    return rk_fail(error, RK_ERROR_TARGET, "%s", message);
}

static bool fail_alike(const RkLockstepGroup *group, GError **error)
{
    g_auto(RkDifference) failure = rk_lockstep_group_find_divergence(group);
    g_autofree char *message = rk_comparison_describe_shared_failure(group->n_visits, &failure);
    return rk_fail(error, RK_ERROR_TARGET, "%s", message);
}

// The group's ranks have not all come to one place, and never will.
static bool judge_divergence(RkLockstepJudge *judge, RkLockstepGroup *group, GError **error)
{
    const RkLockstepStatus *statuses = group->statuses;
    RkLockstepStatusKind worst = MAX(statuses[0].kind, statuses[1].kind);
    bool has_difference = judge->lockstep->difference.kind;
    int lost_side = find_lost_side(group);
    group->is_done = true;
    if (lost_side >= 0) {
        return has_difference || fail_lost(group, lost_side, error);
    }
    if (has_difference && (are_alike(statuses) || worst == RK_LOCKSTEP_RUNNING)) {
        return true; // They may be waiting for the ranks that are held at that difference.
    }
    if (are_alike(statuses)) {
        bool have_ended =
            worst == RK_LOCKSTEP_ENDED && statuses[0].is_shared && statuses[1].is_shared;
        return have_ended || fail_alike(group, error);
    }
    const RkLockstepStatus *visitor = &statuses[statuses[0].kind != RK_LOCKSTEP_AT_PLACE];
    size_t place = visitor->kind == RK_LOCKSTEP_AT_PLACE ? find_place(judge, visitor) : 0;
    if (worst == RK_LOCKSTEP_ENDED &&
        rk_assertion_at(judge->lockstep->assertions, place)->n_visits == 0) {
        return rk_lockstep_fail_unvisited(judge->breakpoints, place,
                                          statuses[0].kind != RK_LOCKSTEP_ENDED, error);
    }
    g_auto(RkDifference) difference = rk_lockstep_group_find_divergence(group);
    keep_if_sooner(judge, &difference, group, place);
    return true;
}

// Moves the groups that are at the same visit of @place as the first of @groups to a new list.
static GPtrArray *take_same_visit(const RkLockstepJudge *judge, GPtrArray *groups, size_t place)
{
    uint32_t n_before = ((RkLockstepGroup *)groups->pdata[0])->visits[place];
    GPtrArray *together = g_ptr_array_new();
    for (size_t i = groups->len; i-- > 0;) {
        const RkLockstepGroup *group = groups->pdata[i];
        if (find_place(judge, group->statuses) == place && group->visits[place] == n_before) {
            g_ptr_array_add(together, g_ptr_array_steal_index(groups, i));
        }
    }
    return together;
}

bool rk_lockstep_judge_stopped(RkLockstepJudge *judge, const GPtrArray *groups,
                               RkSelection *going_on, GError **error)
{
    // Divergences come first: they need the state changes, which the next request may replace.
    g_autoptr(GPtrArray) at_places = g_ptr_array_new();
    RK_FOREACH (RkLockstepGroup, group, groups) {
        if (rk_lockstep_group_is_at_place(group)) {
            g_ptr_array_add(at_places, group);
        } else if (!judge_divergence(judge, group, error)) {
            return false;
        }
    }
    g_autoptr(GPtrArray) left = g_ptr_array_copy(at_places, NULL, NULL);
    while (left->len > 0) {
        size_t place = find_place(judge, ((RkLockstepGroup *)left->pdata[0])->statuses);
        g_autoptr(GPtrArray) together = take_same_visit(judge, left, place);
        if (!compare_visit(judge, together, place, error)) {
            return false;
        }
    }
    RK_FOREACH (RkLockstepGroup, group, at_places) {
        group->is_done = !judge->lockstep->goes_on && !may_differ_sooner(judge, group);
        for (size_t side = 0; side < 2 && !group->is_done; side++) {
            rk_selection_add(going_on, group->apps[side], group->ranks[side]);
        }
    }
    return true;
}

bool rk_lockstep_judge_standstill(RkLockstepJudge *judge, GError **error)
{
    // If the chosen group ended without a difference, it did not cause the standstill, so judge the
    // next group.
    RkLockstepGroup *cause;
    do {
        cause = rk_lockstep_groups_find_cause(judge->lockstep->groups, judge->breakpoints->numbers);
        if (cause && !judge_divergence(judge, cause, error)) {
            return false;
        }
    } while (cause && !judge->lockstep->difference.kind);
    return true;
}
