/* comparison_result.h: comparisons in a debugging session, with their results as answers. */
#pragma once

#include "front_end/session/lockstep.h"

/**
 * Compares the values that @operands have now, and adds the result to @answers. Ranks are paired in
 * their order, unless one side is a single rank or has a layout. Sets *@is_incomplete if nothing
 * differs but something was left out.
 */
bool rk_compare_now(const RkOperand operands[2], RkTolerance tolerance, RkAnswers *answers,
                    bool *is_incomplete, GError **error);

/** Adds the result of @lockstep, which has run, and its new notes. Returns false if incomplete. */
bool rk_lockstep_reply(RkLockstep *lockstep, RkAnswers *answers);
