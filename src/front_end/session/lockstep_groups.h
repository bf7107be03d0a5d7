/* lockstep_groups.h: ranks of two runs that go from visit to visit together. Lists are of RkTeam.
 */
#pragma once

#include "common/model/difference.h"
#include "front_end/session/lockstep_status.h"
#include "front_end/session/selection.h"

typedef struct {
    RkApp *apps[2];
    RkRankSet *ranks[2];
    uint32_t *visits; /* By the first assertion at each place. */
    uint32_t n_steps; /* The sum of those. */
    bool is_late;     /* It missed the last round, and is not waited for. */
    bool is_done;
    RkStance stances[2]; /* As of the last survey. */
} RkTeam;

/** Returns the team of @rank in both @apps; with @takes_rest, and of all ranks after it. */
RkTeam *rk_team_new(RkApp *const apps[2], uint32_t rank, bool takes_rest, size_t n_assertions);
void rk_team_free(RkTeam *team);

/** Tests whether all its ranks are at one breakpoint. */
bool rk_team_is_visiting(const RkTeam *team);

/** Returns what its two sides have done instead. */
RkDifference rk_team_describe_parting(const RkTeam *team);

RkSelection *rk_teams_select(const GPtrArray *teams, size_t side);

/**
 * Renews the stances, and returns the teams whose ranks have all stopped or ended. Sets @has_any if
 * others are still to come, and @has_prompt if one of those is not late.
 */
GPtrArray *rk_teams_survey(const GPtrArray *teams, const RkRankSet *breakpoints, bool *has_prompt,
                           bool *has_any);

/** Returns the team that best explains why nothing moves, or NULL if all are done. */
RkTeam *rk_teams_find_cause(const GPtrArray *teams, const RkRankSet *breakpoints);
