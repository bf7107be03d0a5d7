#include "front_end/session/lockstep_breakpoints.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "front_end/render/breakpoint_text.h"
#include "front_end/session/job_breakpoints.h"
#include "front_end/session/lockstep_groups.h"

RkLockstepBreakpoints *rk_lockstep_breakpoints_new(RkLockstep *lockstep, RkSession *session)
{
    RkLockstepBreakpoints breakpoints = {
        lockstep,
        session,
        rk_session_reserve_breakpoint_numbers(session, lockstep->assertions->len),
        rk_rank_set_new(),
        rk_answers_new(),
        rk_rank_set_new()};
    return g_memdup2(&breakpoints, sizeof breakpoints);
}

void rk_lockstep_breakpoints_free(RkLockstepBreakpoints *breakpoints)
{
    rk_rank_set_free(breakpoints->numbers);
    rk_answers_free(breakpoints->pending);
    rk_rank_set_free(breakpoints->optimised);
    g_free(breakpoints);
}

static const char *find_location(const RkLockstepBreakpoints *breakpoints, size_t place,
                                 size_t side)
{
    return rk_assertion_at(breakpoints->lockstep->assertions, place)->at[side];
}

static bool set_one(RkLockstepBreakpoints *breakpoints, size_t place, size_t side, GError **error)
{
    const char *at = find_location(breakpoints, place, side);
    g_autoptr(RkSelection) ranks = rk_lockstep_groups_select(breakpoints->lockstep->groups, side);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_session_add_internal_breakpoint(breakpoints->session, breakpoints->first_number + place, at,
                                       ranks, answers);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        const RkBreakpointStatus *status = rk_answer_as(answer, &rk_breakpoint_status_schema);
        if (answer->error || !status) {
            g_autofree char *message = rk_comparison_describe_refusal(answer);
            return rk_fail(error, RK_ERROR_TARGET, "%s", message);
        }
        if (status->is_optimised) {
            rk_rank_set_add(breakpoints->optimised, status->number);
        }
        g_autofree char *advice = rk_breakpoint_status_advice(status);
        if (rk_breakpoint_state_is_pending(status->state)) {
            rk_answers_add(breakpoints->pending, answer);
        } else if (advice) {
            rk_notes_add_note(
                breakpoints->lockstep->notes,
                (RkComparisonNote){RK_NOTE_BREAKPOINT_ADVICE, answer->app, at, advice});
        }
    }
    return true;
}

bool rk_lockstep_breakpoints_set(RkLockstepBreakpoints *breakpoints, GError **error)
{
    const GArray *assertions = breakpoints->lockstep->assertions;
    for (size_t place = 0; place < assertions->len; place++) {
        if (rk_assertions_find_place(assertions, place) != place) {
            continue;
        }
        rk_rank_set_add(breakpoints->numbers, breakpoints->first_number + place);
        if (!set_one(breakpoints, place, 0, error) || !set_one(breakpoints, place, 1, error)) {
            return false;
        }
    }
    return true;
}

void rk_lockstep_breakpoints_delete(const RkLockstepBreakpoints *breakpoints,
                                    const RkSelection *ranks)
{
    RK_FOREACH_RANK (number, breakpoints->numbers) {
        rk_session_delete_internal_breakpoint(breakpoints->session, number, ranks);
    }
}

bool rk_lockstep_place_is_optimised(const RkLockstepBreakpoints *breakpoints, size_t place)
{
    uint32_t number = breakpoints->first_number + place;
    bool is_optimised = rk_rank_set_contains(breakpoints->optimised, number);
    // The log tells of those in libraries that were loaded later.
    RK_FOREACH (const RkAnswer, answer, breakpoints->session->log->items) {
        const RkBreakpointStatus *status = rk_answer_as(answer, &rk_breakpoint_status_schema);
        is_optimised |= status && status->number == number && status->is_optimised;
    }
    return is_optimised;
}

// Tests whether @answer says why the breakpoint @number is not hit.
static bool explains_no_hit(const RkAnswer *answer, uint32_t number)
{
    const RkBreakpointStatus *status = rk_answer_as(answer, &rk_breakpoint_status_schema);
    const RkBreakpointNeverHit *never_hit = rk_answer_as(answer, &rk_breakpoint_never_hit_schema);
    return (never_hit && never_hit->number == number) ||
           (status && status->number == number && rk_breakpoint_state_is_pending(status->state));
}

bool rk_lockstep_fail_unvisited(const RkLockstepBreakpoints *breakpoints, size_t place, size_t side,
                                GError **error)
{
    const char *app = breakpoints->lockstep->apps[side]->name;
    const RkAnswer *cause = NULL;
    RK_FOREACH (const RkAnswer, answer, breakpoints->session->log->items) {
        if (answer->app == app && explains_no_hit(answer, breakpoints->first_number + place)) {
            cause = answer;
        }
    }
    g_autofree char *message =
        rk_comparison_describe_unvisited(app, find_location(breakpoints, place, side), cause);
    return rk_fail(error, RK_ERROR_TARGET, "%s", message);
}

// Takes out of @ranks those of @app that have since placed the breakpoint @number.
static void remove_placed(const RkAnswers *log, const char *app, uint32_t number, RkRankSet *ranks)
{
    RK_FOREACH (const RkAnswer, answer, log->items) {
        const RkBreakpointStatus *status = rk_answer_as(answer, &rk_breakpoint_status_schema);
        if (answer->app == app && status && status->number == number && !answer->error &&
            !rk_breakpoint_state_is_pending(status->state)) {
            rk_rank_set_remove_all(ranks, answer->ranks);
        }
    }
}

void rk_lockstep_omit_unplaced(const RkLockstepBreakpoints *breakpoints)
{
    RkLockstep *lockstep = breakpoints->lockstep;
    RK_FOREACH (const RkAnswer, pending, breakpoints->pending->items) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_copy(pending->ranks);
        uint32_t number = ((const RkBreakpointStatus *)pending->body)->number;
        size_t place = number - breakpoints->first_number,
               side = pending->app == lockstep->apps[1]->name;
        remove_placed(breakpoints->session->log, pending->app, number, ranks);
        RK_FOREACH (const RkLockstepGroup, group, lockstep->groups) {
            if (group->visits[place] > 0) {
                rk_rank_set_remove_all(ranks, group->ranks[side]);
            }
        }
        if (!rk_rank_set_is_empty(ranks)) {
            rk_omitted_add(lockstep->omitted, ranks,
                           (RkComparisonNote){RK_NOTE_NO_PLACE, pending->app,
                                              find_location(breakpoints, place, side)});
        }
    }
}
