/* called_functions.h: a function that the user has called, and that has run into a breakpoint.
 *
 * The debugger then gives up the expression, and leaves the thread inside the function. So the rank
 * is no longer where the user saw it. It counts as resumed, and the hit is judged like any other:
 * the rank stops there, or else when the function has returned. */
#pragma once

#include "node/backend/inferior.h"

/**
 * Gets ready for the user's @expression in @callers, which may call a function. gdb would give the
 * call up if another rank stopped meanwhile, so those that might are paused until the next round.
 */
void rk_called_functions_prepare(const GPtrArray *callers, const char *expression);

/** Makes rounds (stops.h) until such ranks among @inferiors have stopped, or for a few seconds. */
void rk_called_functions_settle(const GPtrArray *inferiors);
