/* ledger_tracker.h: follows the ledgers of one job's ranks on this node from round to round: which
 * ranks stand still or poll, and how much time they have had to run. */
#pragma once

#include "common/model/rank_state.h"
#include "common/protocol/ledger_messages.h"

typedef struct RkLedgerTracker RkLedgerTracker;

RkLedgerTracker *rk_ledger_tracker_new(void);
void rk_ledger_tracker_free(RkLedgerTracker *tracker);

/** Keeps a reference to @round, the valid RkRankLedger that were copied within @times. */
RkLedgerSummary rk_ledger_tracker_add_round(RkLedgerTracker *tracker, GPtrArray *round,
                                            RkRoundTimes times);

/** Returns a summary of @round that tells nothing but its progress and the size of the job. */
RkLedgerSummary rk_ledgers_sum_progress(const GPtrArray *round);

/** Returns the last round. */
const GPtrArray *rk_ledger_tracker_round(const RkLedgerTracker *tracker);

/** Answers @request from the last round. The caller clears the reply. */
RkLedgersReply rk_ledger_tracker_answer(RkLedgerTracker *tracker, const RkLedgersRequest *request);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLedgerTracker, rk_ledger_tracker_free)
