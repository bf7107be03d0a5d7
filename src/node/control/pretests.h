/* pretests.h: lets the debugger pass false hits by itself, where the rank cannot (patch_set.h).
 *
 * As with a patch, that begins at a hit that has not stopped the rank, and any change to the rank's
 * breakpoints ends it. */
#pragma once

#include "node/backend/stop_event.h"
#include "node/control/rank_breakpoints.h"

/** Tells of a hit of @thread that has been passed, at an address that has only this breakpoint. */
void rk_pretests_offer(RkInferior *inferior, int thread, const RkStopEvent *event, uint32_t number);

/** Ends those of the process @inferior, and adds what they have passed to the breakpoints' counts.
 */
void rk_pretests_end(RkInferior *inferior);
