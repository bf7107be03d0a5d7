/* group_text.h: words for the waits that the records of process groups show. */
#pragma once

#include "front_end/verdict/judgement.h"

/** Appends to @summary the sentences on @judgement's shape, for which rk_groups_explain() holds. */
void rk_groups_summarise(const RkJudgement *judgement, GString *summary);

/** Adds to @verdict what those of @ranks do that wait in no MPI call, and takes them out of
 * @ranks. */
void rk_groups_add_details(const RkJudgement *judgement, RkRankSet *ranks, RkVerdict *verdict);

/** Returns the ranks that wait in an operation of a group. */
RkRankSet *rk_groups_list_waiting(const RkJudgement *judgement);
