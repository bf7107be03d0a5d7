/* slow_breakpoints.h: notices a breakpoint that takes much of a run's time without stopping it. */
#pragma once

#include "node/backend/pool.h"

/** Call this regularly for each debugger. Logs an RkSlowBreakpoint once for each such breakpoint.
 */
void rk_slow_breakpoints_check(const RkInstance *instance);
