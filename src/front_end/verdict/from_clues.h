/* from_clues.h: chooses among a report's clues what has caused its first failure. */
#pragma once

#include "common/model/rank_state.h"
#include "common/model/report.h"

/**
 * Returns the cause, with RkFailureFacts; or NULL. @report has a failure, or else an uncaught
 * Python exception. @ranks has @size entries, and may be NULL.
 */
RkCause *rk_clues_find_cause(const RkReport *report, const RkFailure *failure,
                             const RkRankState *ranks, uint32_t size);

/** Tests whether the verdict on a failure could say more if it had the ranks' ledgers. */
bool rk_clues_need_ledgers(const RkReport *report);

/**
 * Returns the error that a call has returned earlier and that is most likely to matter: one of
 * @culprits' if they have any. Returns NULL if there is none.
 */
const RkClue *rk_clues_find_returned(const RkReport *report, const RkRankSet *culprits);

/** Returns the cause that @error, an MPI error, amounts to. */
RkCause *rk_clues_explain_error(const RkReport *report, const RkClue *error, uint32_t rank,
                                const RkRankState *ranks, uint32_t size);
