/* group_calls.h: what the operations of process groups mean, whatever a backend calls them. */
#pragma once

#include "common/model/rank_ledger.h"
#include "front_end/verdict/history.h"

/** Returns the interned name that torch.distributed has for @op, such as "all_gather" for
 * "_allgather_base". One that is not known keeps its own. */
const char *rk_group_op_name(const RkGroupOp *op);

/** Tests whether no member can complete the collective @op before all have enqueued it. */
bool rk_group_op_needs_all(const RkGroupOp *op);

/** Tests whether the collective @op has a source or a destination. */
bool rk_group_op_is_rooted(const RkGroupOp *op);

/** Returns the bytes of @op on which all members must agree; or -1 if they may differ. */
int64_t rk_group_op_agreed_bytes(const RkGroupOp *op);

/** Returns how two collectives with the same number break the rules. */
RkCallDifference rk_group_ops_compare(const RkGroupOp *a, const RkGroupOp *b);

/** Returns the collective @number of @group in @record; of a batch, the first. Or NULL. */
const RkGroupOp *rk_group_op_find(const RkRankLedger *record, uint64_t group, int64_t number);

/** Returns when @op of @record was enqueued, by the clock that all ranks share; or 0. */
int64_t rk_group_op_time(const RkRankLedger *record, const RkGroupOp *op);

/** Returns the user's line that enqueued @op of @record, or NULL. */
const RkFrame *rk_group_op_place(const RkRankLedger *record, const RkGroupOp *op);
