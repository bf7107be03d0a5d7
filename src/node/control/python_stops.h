/* python_stops.h: decides what a report of a rank's Python hook means. */
#pragma once

#include "node/control/stop_round.h"

void rk_python_take_stop(RkStopRound *pass, RkInferior *inferior, int thread, const json_t *event);
