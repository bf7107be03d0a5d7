/* landmark.h: tells when a fork has reached the moment at which a checkpoint was taken.
 *
 * No counter says how far a process has run. But a deterministic process that has the checkpoint's
 * registers and memory is at the checkpoint's moment. The checkpoint's instruction may run a
 * billion times before that, so it is replaced by a jump to a trampoline, which compares the
 * registers and a few words. Only if those are equal does it trap, and the stub compare the rest. A
 * word that then differs joins the few. */
#pragma once

#include "node/reverse/code.h"

typedef struct RkLandmark RkLandmark;

/**
 * @pages are all that were written on the way to @checkpoint. Both must outlive the result. With
 * NULL for them, its trampoline only counts.
 */
RkLandmark *rk_landmark_new(const RkCopy *checkpoint, GArray *pages);
void rk_landmark_free(RkLandmark *landmark);

/** Tests whether the stopped @fork is at the checkpoint's moment. */
bool rk_landmark_is_reached(RkLandmark *landmark, const RkCopy *fork);

/** Returns the checkpoint's instructions. Without any that can move, a breakpoint must do. */
const RkMovableCode *rk_landmark_code(const RkLandmark *landmark);

/**
 * Returns how many more runs of the trampoline are left until it traps regardless. The caller may
 * set that. It is 0 at first, and then wraps around.
 */
uint64_t *rk_landmark_countdown(RkLandmark *landmark);

/** Puts the jump and the trampoline into @fork. */
void rk_landmark_insert(RkLandmark *landmark, const RkCopy *fork);

/**
 * Takes the jump out again. If @fork has stopped in the trampoline, moves it to the same point of
 * the original code. Returns whether the trampoline's own instructions have caused the stop.
 */
bool rk_landmark_remove(RkLandmark *landmark, RkCopy *fork);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLandmark, rk_landmark_free)
