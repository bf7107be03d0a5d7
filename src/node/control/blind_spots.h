/* blind_spots.h: tells the user of threads and children that pass breakpoints without stopping. */
#pragma once

#include "common/protocol/blind_spot_messages.h"
#include "node/backend/inferior.h"

/** Logs an RkBlindSpot, unless the rank of @inferior has logged one of that @kind before. */
void rk_blind_spot_report(const RkInferior *inferior, RkBlindSpotKind kind, const char *detail);
