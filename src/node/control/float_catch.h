/* float_catch.h: the catchpoints `catch nan` and `catch fpe`.
 *
 * The debugger has no breakpoint for them. Its library unmasks the exceptions that a rank's enabled
 * catchpoints name (recovery/in_gdb/float_traps.h), and their hits arrive as SIGFPE. */
#pragma once

#include "node/backend/inferior.h"
#include "node/control/rank_breakpoints.h"

/** Returns the RkFloatExceptions that @spec catches; 0 for any other breakpoint. */
unsigned rk_float_catch_exceptions(const RkBreakpointSpec *spec);

/**
 * Call this when such a catchpoint of @inferior's rank has come, changed or gone. Returns false if
 * the rank cannot have one.
 */
bool rk_float_catch_update(const RkInferior *inferior);

/** Gives a new @worker its rank's catchpoints. */
void rk_float_catch_share(RkInferior *worker);

/**
 * If a catchpoint has caused the SIGFPE of @event, makes that an RK_EVENT_FLOAT_TRAP. It has no
 * float_hit if a library has made it on purpose.
 */
void rk_float_catch_examine(RkInferior *inferior, int thread, RkStopEvent *event);

/** Tests whether @event is a hit of the catchpoint @spec. */
bool rk_float_catch_is_hit(const RkBreakpointSpec *spec, const RkStopEvent *event);
