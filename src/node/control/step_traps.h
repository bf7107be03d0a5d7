/* step_traps.h: the places at which a step stops whichever way it gets there: the entries of the
 * user's functions, and the start of a C++ handler, since an exception passes gdb's own
 * breakpoints.
 *
 * gdb's library sets the traps (recovery/in_gdb/step_traps.h). Where there is no such library, the
 * first few hundred entries get breakpoints of gdb's, for the stepping thread only. */
#pragma once

#include "node/control/own_code.h"

/** The function that each C++ handler calls first. */
#define RK_BEGIN_CATCH "__cxa_begin_catch"

/** Has the selected thread stop where an exception that leaves the frame @level is caught. */
void rk_step_traps_watch_handlers(RkInferior *inferior, int level);

/**
 * Has threads stop at @entries, an RkEntry list which it takes, in place of any others. @entries
 * may be NULL. Returns false if there are too many, so that some are left out.
 */
bool rk_step_traps_watch_entries(RkInferior *inferior, GArray *entries);

/** Returns the function whose watched entry @event is at, or NULL. */
const RkFunctionEntry *rk_step_traps_find_entry(const RkInferior *inferior,
                                                const RkStopEvent *event);

/** Stops watching the entry at @address, so that a thread which is there can run on. */
void rk_step_traps_pass(RkInferior *inferior, uint64_t address);

/**
 * Call this for each stop. It turns the hit of a trap, also one of an earlier step, into an
 * interruption, and takes the trap out unless it is at a watched entry.
 */
void rk_step_traps_examine(RkInferior *inferior, RkStopEvent *event);

/** Takes all out. */
void rk_step_traps_clear(RkInferior *inferior);
