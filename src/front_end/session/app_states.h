/* app_states.h: the states of an application's ranks. */
#pragma once

#include "front_end/session/app.h"

RkRankSet *rk_app_all_ranks(const RkApp *app);

/** Returns its size; but a replay has only one rank, which keeps its recorded number. */
uint32_t rk_app_count_ranks(const RkApp *app);
RkRankSet *rk_app_ranks_in_state(const RkApp *app, RkRunStateMask states);

/** Makes @states the states of the ranks that they name. */
void rk_app_set_states(RkApp *app, const RkAnswers *states);
