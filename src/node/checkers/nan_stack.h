/* nan_stack.h: names the frames that the tool nan has logged, and judges what they were doing. */
#pragma once

#include "node/checkers/log.h"

/**
 * Gives @defect its stack, its class and the function of its arithmetic. @logged has RkFrames,
 * innermost first: native ones with a module's path and an address, and then Python's.
 */
void rk_nan_stack_describe(RkLog *log, const GArray *logged, RkDefect *defect);
