/* shown_frames.h: which frames of a stack the debugger shows: the user's own, without the runtimes
 * and glue between them. */
#pragma once

#include "node/control/python_frames.h"

/**
 * Returns the innermost frame of the user's own. Failing that it takes one in a Python package,
 * then one without lines, then the innermost of all. Returns NULL only if @stack is empty.
 */
const RkMixedFrame *rk_mixed_stack_find_users(const RkMixedStack *stack);

/** Returns the interned name of the function that @caller has called, or NULL. */
const char *rk_mixed_stack_name_callee(const RkMixedStack *stack, const RkMixedFrame *caller);

/**
 * Returns the frame that is @count shown frames further out than @from, or NULL. With a negative
 * @count it goes inwards, and stops at the innermost shown frame.
 */
const RkMixedFrame *rk_mixed_stack_move(const RkMixedStack *stack, const RkMixedFrame *from,
                                        int count);

/** Returns the RkMixedFrames of an RkFrameList, which stay @stack's. */
GPtrArray *rk_mixed_stack_list_shown(const RkMixedStack *stack);
