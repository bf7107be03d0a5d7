/* answer_text.h: the ranks' typed answers in words. */
#pragma once

#include "common/protocol/answers.h"

/** Returns the words for @answer, as valid UTF-8: "" if it is only for programs, as raw memory is.
 */
char *rk_answer_describe(const RkAnswer *answer);
