/* rank_stops.h: the debugger's stops, in the form that the wait-for graph takes. */
#pragma once

#include "front_end/session/app.h"

/** Returns the RkRankStop of @app's stopped ranks, in an array that owns their sets. */
GArray *rk_app_list_stops(const RkApp *app);

RkHaltKind rk_stop_classify(const RkStop *stop);
