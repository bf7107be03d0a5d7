/* explain_waits.h: turns the waits of a job into a verdict. */
#pragma once

#include "front_end/verdict/rank_threads.h"

/**
 * Explains a deadlock of the @stuck ranks, proven if they have @waited long enough, or a stall if
 * that set is empty. Returns NULL if there is nobody to blame.
 */
RkVerdict *rk_explain_waits(const RkMpiWaits *waits, const RkRankThreads *threads,
                            const RkRankSet *stuck, bool waited);
