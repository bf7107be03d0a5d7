/* rank_stops.h: the debugger's stops, in the form that the wait-for graph takes. */
#pragma once

#include "front_end/session/app.h"

/** Returns the RkRankStop of @app's stopped ranks, in an array that owns their sets. */
GArray *rk_app_list_stops(const RkApp *app);

/** Returns the stops of the ranks that have crashed, aborted or the like. */
RkAnswers *rk_app_list_faults(const RkApp *app);
