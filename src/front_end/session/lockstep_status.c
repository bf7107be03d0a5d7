#include "front_end/session/lockstep_status.h"

#include "common/base/scoped.h"

static const RkEnd *find_end(const RkAnswer *change)
{
    const RkStateChange *body = rk_answer_as(change, &rk_state_change_schema);
    return body && body->state == RK_ENDED ? body->end : NULL;
}

static RkLockstepStatus classify(const RkAnswer *change, const RkRankSet *breakpoints)
{
    const RkStateChange *body = rk_answer_as(change, &rk_state_change_schema);
    const RkStop *stop = body ? body->stop : NULL;
    const RkEnd *end = find_end(change);
    RkLockstepStatus status = {RK_LOCKSTEP_CRASHED, .change = change};
    if (stop && rk_rank_set_contains(breakpoints, stop->breakpoint)) {
        status.kind = RK_LOCKSTEP_AT_PLACE;
        status.breakpoint = stop->breakpoint;
    } else if (rk_answer_has_state(change, RK_IS_RUNNING)) {
        status.kind = RK_LOCKSTEP_RUNNING;
    } else if (end && end->reason == RK_END_UNKNOWN) {
        status.kind = RK_LOCKSTEP_ENDED;
        status.is_end_unknown = true;
    } else if (end && end->reason == RK_END_EXITED) {
        status.kind = end->status ? RK_LOCKSTEP_FAILED : RK_LOCKSTEP_ENDED;
        status.exit_status = end->status;
    }
    return status;
}

RkLockstepStatus rk_lockstep_status_find(const RkApp *app, const RkRankSet *ranks,
                                         const RkRankSet *breakpoints)
{
    RkLockstepStatus chosen = {RK_LOCKSTEP_RUNNING};
    bool is_shared = true, has_running = false;
    RK_FOREACH (const RkAnswer, change, app->states->items) {
        if (!rk_rank_set_intersects(ranks, change->ranks)) {
            continue;
        }
        RkLockstepStatus status = classify(change, breakpoints);
        is_shared &= !chosen.change ||
                     (status.kind == chosen.kind && status.breakpoint == chosen.breakpoint);
        has_running |= status.kind == RK_LOCKSTEP_RUNNING;
        if (!chosen.change || status.kind > chosen.kind ||
            (status.kind == chosen.kind && status.is_end_unknown)) {
            chosen = status;
        }
    }
    chosen.is_shared = is_shared;
    chosen.has_running = has_running || !chosen.change;
    return chosen;
}

RkRankSet *rk_app_find_unknown_ends(const RkApp *app)
{
    RkRankSet *ranks = rk_rank_set_new();
    RK_FOREACH (const RkAnswer, change, app->states->items) {
        const RkEnd *end = find_end(change);
        if (end && end->reason == RK_END_UNKNOWN) {
            rk_rank_set_add_all(ranks, change->ranks);
        }
    }
    return ranks;
}
