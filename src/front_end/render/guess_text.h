/* guess_text.h: words for a verdict that rests on stacks alone. */
#pragma once

#include "front_end/verdict/judge.h"

/** Appends to @summary the sentences on @judgement's shape. */
void rk_guess_summarise(const RkJudgement *judgement, GString *summary);

/** Adds to @verdict where each of @ranks is that was read. */
void rk_guess_add_details(const RkJudgement *judgement, const RkRankSet *ranks, bool are_culprits,
                          RkVerdict *verdict);
