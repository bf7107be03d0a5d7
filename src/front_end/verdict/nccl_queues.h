/* nccl_queues.h: which of the operations that ranks have given to NCCL cannot have completed.
 *
 * Without PyTorch only their enqueueing is recorded. So they are run on paper, as far as they go.
 * An operation starts once those before it on its stream and its communicator are over, and it is
 * over once all its ranks have started it. Where a record is silent, it is taken to be over. */
#pragma once

#include "common/model/rank_ledger.h"

/**
 * Gives the local groups in @records, an array of RkRankLedger, their members, and makes their
 * peers and roots ranks of the job. Leaves pending only the operations that cannot have completed.
 */
void rk_nccl_queues_run(GPtrArray *records);
