/* float_masks.h: the masks of floating-point exceptions in a stopped thread.
 *
 * Rankle unmasks exceptions in MXCSR only. A program that wants them trapped, by feenableexcept()
 * or a compiler's option, unmasks them for the x87 unit too, and that tells its traps from ours. */
#pragma once

#include "common/rank_interface/float_fault.h"

#include <sys/types.h>

/** Masks @exceptions again in the thread @tid, except those that the program has unmasked. */
void rk_float_masks_restore(pid_t tid, unsigned exceptions);
