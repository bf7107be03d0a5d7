/* divergence.h: tells the trap by which a replay says that it cannot go on from other signals. */
#pragma once

#include "common/protocol/run_messages.h"
#include "node/backend/inferior.h"

/** If @stop, which is at a signal of @thread, is that trap, makes it an RK_STOP_DIVERGENCE. */
void rk_divergence_examine(RkInferior *inferior, int thread, RkStop *stop);

/** Once its frame is chosen, gives such a @stop its call as the callee; or none, if the stack has
 * no frame of the user's, as in exit(). */
void rk_divergence_name_callee(const RkInferior *inferior, RkStop *stop);
