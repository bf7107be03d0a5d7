/* judge.h: the one function that decides every verdict about waiting. It builds the job's graph
 * from all sources, and returns facts. render/conclusion.h puts them into words. */
#pragma once

#include "front_end/verdict/judgement.h"

/** Judges the sorted @report. It and @history must outlive the result. */
RkJudgement *rk_judge(RkReport *report, const RkWaitHistory *history);
void rk_judgement_free(RkJudgement *judgement);

/**
 * Returns the ranks that the ledgers alone show to be stuck, supposing that they have no other
 * threads. That is a reason to take their stacks, and no verdict.
 */
RkRankSet *rk_judge_suspect(const RkMpiWaits *waits);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkJudgement, rk_judgement_free)
