/* rank_states.h: the ranks' states as the page gets them with every update. There may be one for
 * each of many thousand ranks, so they hold only what the page draws. */
#pragma once

#include "faces/web/web_state.h"

extern const RkSchema rk_web_rank_state_schema;

/** Returns a list of that schema for @answers, and lets the page read their files. Answers with the
 * same state, file and title become one. */
GPtrArray *rk_web_list_rank_states(RkWebState *state, const RkAnswers *answers);
