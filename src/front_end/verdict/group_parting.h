/* group_parting.h: finds where two members of a process group got out of step, by the search that
 * parting.h makes for MPI. */
#pragma once

#include "front_end/verdict/group_waits.h"

typedef struct {
    int64_t number; /* Of the first collective that differs; 0 if there is none. */
    const RkGroupOp *ops[2];
    int surplus_side; /* As in RkParting. */
    int64_t surplus;
    int odd_side;
    bool is_older;
} RkGroupParting;

/** Compares what the two @ranks, which have records, have enqueued in @group. */
RkGroupParting rk_group_parting_find(const RkGroupWaits *waits, uint64_t group,
                                     const uint32_t ranks[2]);
