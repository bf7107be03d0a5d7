/* cut_values.h: tells the user that values are printed cut short, and how to see all of them. */
#pragma once

#include "common/protocol/answers.h"
#include "common/protocol/session_messages.h"

/** Adds @notice to @answers if one of @values is cut short. They may be the same list. */
void rk_cut_values_tell(const RkAnswers *values, RkCutNotice notice, RkAnswers *answers);

/** Adds a notice for the values among @answers that are cut short, unless there is one already. */
void rk_cut_values_tell_any(RkAnswers *answers);
