/* patch_set.h: the patches (recovery/patch_layout.h) of each process.
 *
 * An address gets its patch at the first hit there that does not stop the rank. By then gdb has
 * evaluated the condition in that very place, and it does not matter how the code came to be
 * loaded. Any change to a rank's breakpoints takes all its patches out, and they come back in the
 * same way. */
#pragma once

#include "node/backend/stop_event.h"
#include "node/control/rank_breakpoints.h"

/**
 * Tells of a hit of @thread that the breakpoints with these uint32_t @numbers have all passed. May
 * pause the other threads, which the round of stops then resumes.
 */
void rk_patch_set_offer(RkInferior *inferior, int thread, const RkStopEvent *event,
                        const GArray *numbers);

/** Takes the patches out of @inferior's rank and its workers, which it may pause. Ends pretests
 * too. */
void rk_patch_set_clear(RkInferior *inferior);

/** Keeps patches away from these uint64_t @addresses, which it takes, until the next call. */
void rk_patch_set_exclude(RkInferior *inferior, GArray *addresses);
bool rk_patch_set_excludes(const RkInferior *inferior, uint64_t address);

/** Returns the slowest path that hits of @breakpoint have taken, or else that they would take. */
RkHitPath rk_patch_set_find_path(RkInferior *inferior, const RkRankBreakpoint *breakpoint);
