#include "front_end/session/app_states.h"

#include "common/base/scoped.h"

RkRankSet *rk_app_ranks_in_state(const RkApp *app, RkRunStateMask states)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new();
    RK_FOREACH (const RkAnswer, answer, app->states->items) {
        if (rk_answer_has_state(answer, states)) {
            g_ptr_array_add(sets, answer->ranks);
        }
    }
    return rk_rank_set_join((const RkRankSet **)sets->pdata, sets->len);
}

uint32_t rk_app_count_ranks(const RkApp *app)
{
    return app->plan.replay_files ? MIN(app->size, 1) : app->size;
}

RkRankSet *rk_app_all_ranks(const RkApp *app)
{
    RkRankSet *ranks = rk_rank_set_new();
    uint32_t first = app->plan.replayed_rank;
    if (app->size > 0) {
        rk_rank_set_add_range(ranks, first, first + rk_app_count_ranks(app) - 1);
    }
    return ranks;
}

void rk_app_set_states(RkApp *app, const RkAnswers *states)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new();
    RK_FOREACH (const RkAnswer, state, states->items) {
        g_ptr_array_add(sets, state->ranks);
        app->changed_us = g_get_monotonic_time();
    }
    g_autoptr(RkRankSet) ranks = rk_rank_set_join((const RkRankSet **)sets->pdata, sets->len);
    rk_answers_remove(app->states, ranks);
    rk_answers_add_all(app->states, states);
    rk_answers_remove(app->stops, ranks);
    rk_answers_add_all(app->stops, states);
}
