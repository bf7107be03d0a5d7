/* divergence.h: tells the trap by which a replay says that it cannot go on from other signals. */
#pragma once

#include "common/protocol/run_messages.h"
#include "node/backend/inferior.h"

/** If @stop, which is at a signal, is that trap, makes it an RK_STOP_DIVERGENCE. */
void rk_divergence_examine(RkInferior *inferior, RkStop *stop);
