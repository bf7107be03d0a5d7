/* group_judge.h: the judge's rules for a job that has process groups. */
#pragma once

#include "front_end/verdict/judgement.h"

/** Tests whether the verdict rests on the groups: on their pace, or on blamed waits that include
 * one for an operation of a process group. */
bool rk_groups_explain(const RkJudgement *judgement);

/** Returns the kind of verdict for such waits, none of which is proven to last. */
RkVerdictKind rk_groups_rate_waits(const RkJudgement *judgement);

/**
 * Judges a job in which no rank is known to wait for one that stands still. Returns false, and
 * changes nothing, if the records of its groups say nothing of it.
 */
bool rk_groups_judge_rest(RkJudgement *judgement);

/** Drops the chains that only lead to a DataLoader's worker, which the groups' words name. */
void rk_groups_drop_loader_chains(RkJudgement *judgement);

/** Tests whether every rank that the verdict shows as waiting has done so for more than a moment.
 */
bool rk_groups_have_lasted(const RkJudgement *judgement);

/** Returns what keeps the blamed waits from being proven. */
RkOpenDoubt rk_groups_find_doubt(const RkJudgement *judgement);
