/* lockstep_breakpoints.h: the breakpoints at the places of a comparison, while it runs. A place is
 * as in assertion.h, and a side as in lockstep_groups.h. */
#pragma once

#include "front_end/session/lockstep.h"

typedef struct {
    RkLockstep *lockstep;
    RkSession *session;
    uint32_t first_number; /* A place's breakpoint has this number plus the place. */
    RkRankSet *numbers;    /* Of those that have been set. */
    RkAnswers *pending;    /* The RkBreakpointStatus of ranks that had no code for one at first. */
    RkRankSet *optimised;  /* The numbers of those that were placed in optimised code at first. */
} RkLockstepBreakpoints;

RkLockstepBreakpoints *rk_lockstep_breakpoints_new(RkLockstep *lockstep, RkSession *session);
void rk_lockstep_breakpoints_free(RkLockstepBreakpoints *breakpoints);

/** Sets them all. Fails if any rank refuses one. */
bool rk_lockstep_breakpoints_set(RkLockstepBreakpoints *breakpoints, GError **error);
void rk_lockstep_breakpoints_delete(const RkLockstepBreakpoints *breakpoints,
                                    const RkSelection *ranks);

/** Tests whether either run has optimised code at @place. */
bool rk_lockstep_place_is_optimised(const RkLockstepBreakpoints *breakpoints, size_t place);

/** Fails, saying that @side has never reached @place, with any advice from the session's log. */
bool rk_lockstep_fail_unvisited(const RkLockstepBreakpoints *breakpoints, size_t place, size_t side,
                                GError **error);

/** Marks as left out the ranks in which a breakpoint stayed pending. They may have passed its place
 * unseen, as a rank without debug information does. */
void rk_lockstep_omit_unplaced(const RkLockstepBreakpoints *breakpoints);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLockstepBreakpoints, rk_lockstep_breakpoints_free)
