#include "front_end/session/lockstep_groups.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

RkTeam *rk_team_new(RkApp *const apps[2], uint32_t rank, bool takes_rest, size_t n_assertions)
{
    RkTeam team = {{apps[0], apps[1]}, .visits = g_new0(uint32_t, n_assertions)};
    for (size_t side = 0; side < 2; side++) {
        team.ranks[side] = rk_rank_set_new_single(rank);
        rk_rank_set_add_range(team.ranks[side], rank, takes_rest ? apps[side]->size - 1 : rank);
    }
    return g_memdup2(&team, sizeof team);
}

void rk_team_free(RkTeam *team)
{
    rk_rank_set_free(team->ranks[0]);
    rk_rank_set_free(team->ranks[1]);
    g_free(team->visits);
    g_free(team);
}

bool rk_team_is_visiting(const RkTeam *team)
{
    return team->stances[0].is_shared && team->stances[1].is_shared &&
           team->stances[0].kind == RK_STANCE_VISITING &&
           team->stances[1].kind == RK_STANCE_VISITING &&
           team->stances[0].breakpoint == team->stances[1].breakpoint;
}

static const char *name_ranks(RkStance stance, const RkRankSet *among)
{
    g_autoptr(RkRankSet) ranks = rk_rank_set_copy(among);
    rk_rank_set_keep(ranks, stance.news ? stance.news->ranks : among);
    g_autofree char *text =
        rk_rank_set_format(stance.news && rk_rank_set_is_empty(ranks) ? stance.news->ranks : ranks);
    return g_intern_string(text); // Whole, since it is parsed again.
}

RkDifference rk_team_describe_parting(const RkTeam *team)
{
    const RkStance *stances = team->stances;
    RkStanceKind worst = MAX(stances[0].kind, stances[1].kind);
    RkDifference difference = {rk_text_intern(worst == RK_STANCE_CRASHED   ? "crash"
                                              : worst == RK_STANCE_FAILED  ? "exit"
                                              : worst == RK_STANCE_RUNNING ? "hang"
                                                                           : "visits")};
    for (size_t side = 0; side < 2; side++) {
        difference.ranks[side] = name_ranks(stances[side], team->ranks[side]);
        difference.value[side] = rk_stance_describe(stances[side]);
    }
    return difference;
}

RkSelection *rk_teams_select(const GPtrArray *teams, size_t side)
{
    RkSelection *selection = rk_selection_new();
    RK_FOREACH (const RkTeam, team, teams) {
        rk_selection_add(selection, team->apps[side], team->ranks[side]);
    }
    return selection;
}

GPtrArray *rk_teams_survey(const GPtrArray *teams, const RkRankSet *breakpoints, bool *has_prompt,
                           bool *has_any)
{
    GPtrArray *ready = g_ptr_array_new();
    RK_FOREACH (RkTeam, team, teams) {
        for (size_t side = 0; side < 2 && !team->is_done; side++) {
            team->stances[side] = rk_stance_find(team->apps[side], team->ranks[side], breakpoints);
        }
        bool runs =
            !team->is_done && (team->stances[0].has_running || team->stances[1].has_running);
        *has_any |= runs;
        *has_prompt |= runs && !team->is_late;
        if (!runs && !team->is_done) {
            g_ptr_array_add(ready, team);
        }
    }
    return ready;
}

// The team that has fallen behind first keeps the others waiting.
static bool is_likelier_cause(const RkTeam *team, const RkTeam *other)
{
    bool is_odd = team->stances[0].kind != team->stances[1].kind;
    return is_odd &&
           (other->stances[0].kind == other->stances[1].kind || team->n_steps < other->n_steps);
}

RkTeam *rk_teams_find_cause(const GPtrArray *teams, const RkRankSet *breakpoints)
{
    RkTeam *chosen = NULL;
    g_ptr_array_unref(rk_teams_survey(teams, breakpoints, &(bool){false}, &(bool){false}));
    RK_FOREACH (RkTeam, team, teams) {
        if (!team->is_done && (!chosen || is_likelier_cause(team, chosen))) {
            chosen = team;
        }
    }
    // A crash in any rank says more than the waits that it has led to.
    for (size_t side = 0; chosen && side < 2; side++) {
        const RkApp *app = chosen->apps[side];
        g_autoptr(RkRankSet) all = rk_app_ranks_in(app, "stopped running ended lost");
        RkStance worst = rk_stance_find(app, all, breakpoints);
        chosen->stances[side] = worst.kind > RK_STANCE_RUNNING ? worst : chosen->stances[side];
    }
    return chosen;
}
