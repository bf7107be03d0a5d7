/* group_rounds.h: what a round takes from the ranks that have process groups.
 *
 * Such a job progresses when its collectives complete. It also has long phases without any, and
 * threads that report metrics whatever happens. So its input and output count only in part: much
 * data always, as of a checkpoint, and a little only from a rank's main thread. */
#pragma once

#include "common/protocol/watch_messages.h"
#include "node/runtimes/torch_groups.h"
#include "node/watch/process_table.h"

/** What is kept of one job from round to round. All zero at first. */
typedef struct {
    uint64_t bytes, last_bytes; /* All input and output, up to this round and the one before. */
    uint32_t n_ranks;           /* In this round. */
    uint32_t n_transfers;       /* The rounds in which there was much of it. */
} RkGroupIo;

/**
 * Adds the groups of @process to *@ledger, its copy of the MPI ledger, which is made if it is NULL.
 * Returns false if the process has no groups, or is not the same rank in them.
 */
bool rk_group_round_read(RkTorchReader *reader, const RkWatched *process, RkCopyDepth depth,
                         RkRankLedger **ledger);

/** Adds to @progress the live @process, which has groups and this @ledger. */
void rk_group_round_add_rank(RkGroupIo *io, const RkWatched *process, const RkRankLedger *ledger,
                             RkJobProgress *progress);

/** Call when all the job's ranks have been added. */
void rk_group_round_finish(RkGroupIo *io, RkJobProgress *progress);
