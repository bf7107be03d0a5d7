/* lockstep_groups.h: the ranks of two runs that are compared with each other, and so go from visit
 * to visit together. A group is one rank of each run; with a layout, it is all ranks of both.
 *
 * Lists are of RkLockstepGroup. A side is 0 for the run that is examined, and 1 for the other. */
#pragma once

#include "common/model/difference.h"
#include "front_end/session/lockstep_status.h"
#include "front_end/session/selection.h"

typedef struct {
    RkApp *apps[2];
    RkRankSet *ranks[2];
    uint32_t *visits;  /* That have been compared, for each place (see assertion.h). */
    uint32_t n_visits; /* The sum of those. */
    bool is_late; /* It was still running at the last round, so the next does not wait for it. */
    bool is_done;
    RkLockstepStatus statuses[2]; /* As of the last update. */
} RkLockstepGroup;

/** Returns the group of @rank in both @apps; with @takes_rest, also of all ranks after it. */
RkLockstepGroup *rk_lockstep_group_new(RkApp *const apps[2], uint32_t rank, bool takes_rest,
                                       size_t n_assertions);
void rk_lockstep_group_free(RkLockstepGroup *group);

/** Tests whether all its ranks are at one breakpoint. */
bool rk_lockstep_group_is_at_place(const RkLockstepGroup *group);
bool rk_lockstep_group_has_running(const RkLockstepGroup *group);

/** Returns what its two sides have done, instead of coming to one place. */
RkDifference rk_lockstep_group_find_divergence(const RkLockstepGroup *group);

RkSelection *rk_lockstep_groups_select(const GPtrArray *groups, size_t side);

/** Updates the statuses of the groups that are not done. */
void rk_lockstep_groups_update(const GPtrArray *groups, const RkRankSet *breakpoints);

/** Returns the group that best explains why no rank moves, or NULL if all are done. */
RkLockstepGroup *rk_lockstep_groups_find_cause(const GPtrArray *groups,
                                               const RkRankSet *breakpoints);
