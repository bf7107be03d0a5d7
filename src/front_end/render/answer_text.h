/* answer_text.h: the ranks' typed answers in words. */
#pragma once

#include "common/protocol/answers.h"

/** Returns the words for the body of @answer: "" if it is only for programs, as raw memory is. */
char *rk_answer_describe(const RkAnswer *answer);

/** Gives each of @answers that has a body its text. */
void rk_answers_describe(RkAnswers *answers);
