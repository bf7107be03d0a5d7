/* answer_text.h: the ranks' typed answers in words. */
#pragma once

#include "common/protocol/answers.h"

/** Returns the words for @answer, as valid UTF-8: "" if it is only for programs, as raw memory is.
 */
char *rk_answer_describe(const RkAnswer *answer);

/** Returns one line for @answer. Of a stop, it has the reason and the place, but no source, values
 * or advice. */
char *rk_answer_describe_briefly(const RkAnswer *answer);
