/* lockstep_visits.h: judges groups of ranks that have stopped. It compares their values if they are
 * at one place, and otherwise decides whether the two runs have diverged. */
#pragma once

#include "front_end/session/lockstep_breakpoints.h"
#include "front_end/session/lockstep_groups.h"

typedef struct {
    RkLockstep *lockstep;
    RkSession *session;
    const RkLockstepBreakpoints *breakpoints;
    uint32_t visits_before_difference; /* Of the group that has found the lockstep's difference. */
} RkLockstepJudge;

/**
 * Judges @groups, none of which has a running rank, and whose statuses are up to date. Adds the
 * ranks that are to go on to @going_on. Fails if the comparison cannot go on.
 */
bool rk_lockstep_judge_stopped(RkLockstepJudge *judge, const GPtrArray *groups,
                               RkSelection *going_on, GError **error);

/** Finds the reason why no rank moves any more, although some run. */
bool rk_lockstep_judge_standstill(RkLockstepJudge *judge, GError **error);
