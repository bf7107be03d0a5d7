/* python_stops.h: decides what a report of a rank's Python hook means. */
#pragma once

#include "node/backend/backend.h"
#include "node/control/stop_decision.h"

/** Takes the stop of @thread in the hook. Resumes the thread, or fills in @decision. */
void rk_python_take_stop(RkInferior *inferior, int thread, RkStopDecision *decision);
