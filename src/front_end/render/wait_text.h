/* wait_text.h: words for the waits that the ranks' records show. */
#pragma once

#include "front_end/verdict/judgement.h"

/** Appends to @summary the sentence on who waits for whom. */
void rk_waits_summarise(const RkJudgement *judgement, GString *summary);

/** Adds to @verdict what each of @ranks waits for, or does. */
void rk_waits_add_details(const RkJudgement *judgement, const RkRankSet *ranks, RkVerdict *verdict);
