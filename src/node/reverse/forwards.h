/* forwards.h: runs the present on, takes checkpoints on the way, and extends the path. */
#pragma once

#include "node/reverse/history.h"

/** Runs by one instruction if @is_step, and otherwise to the next of @traps. */
RkHalt rk_run_forwards(RkHistory *history, const RkTraps *traps, bool is_step);
