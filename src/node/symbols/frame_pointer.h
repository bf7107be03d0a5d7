/* frame_pointer.h: finds the frame pointer of a thread that was read without its registers. */
#pragma once

#include "node/symbols/unwind.h"

/**
 * Gives @unwinder's frame its frame pointer, if the function has one and its caller can be found on
 * the stack. Marks the frame as guessed unless the function's code confirms the place. Candidates
 * are tried out with @step, which is rk_unwinder_step().
 */
bool rk_unwinder_find_frame_pointer(RkUnwinder *unwinder, bool (*step)(RkUnwinder *));
