/* nccl_record.h: reads what librankle-nccl.so has recorded in a process. */
#pragma once

#include "common/model/rank_ledger.h"
#include "common/rank_interface/sites.h"
#include "node/target/snapshot.h"

/**
 * Returns the communicators and last operations of the process of @snapshot, which is @rank of its
 * job; or NULL if it has none. They are local (see RkGroup), and the sites go by the process's own
 * numbers. Sets *@sites to its table of those, which the caller frees.
 */
RkRankLedger *rk_nccl_record_read(const RkSnapshot *snapshot, uint32_t rank, RkLedgerSites **sites);
