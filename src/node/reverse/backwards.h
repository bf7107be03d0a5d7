/* backwards.h: finds the last moment before the present at which something happened.
 *
 * The stretches between checkpoints are run again, the newest first, until one has a hit. A stretch
 * with many hits is first split by a new checkpoint, since each hit costs a trap. To a step back,
 * every instruction is a hit. */
#pragma once

#include "node/reverse/history.h"

/**
 * Goes back by one instruction if @is_step, and otherwise to the last hit of @traps. For a watch,
 * that is before the instruction that has set it off. If the search fails or is interrupted, the
 * present stays, or is on the way to the hit.
 */
RkHalt rk_run_backwards(RkHistory *history, const RkTraps *traps, bool is_step);
