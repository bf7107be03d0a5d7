/* group_fact.h: an operation of a process group that a cause cites. Strings are interned. */
#pragma once

#include "front_end/verdict/group_waits.h"

typedef struct {
    RkRankSet *ranks; /* Who enqueued it. */
    const char *call; /* As rk_group_op_name() gives it; NULL if there is no such operation. */
    const char *group, *description;
    RkRankSet *members;
    int64_t collective; /* Its number in the group; 0 for a send or receive. */
    int32_t peer, tag;  /* Of a send or receive; -1 for any, or none. */
    int32_t root;       /* Or -1. */
    const char *shapes, *dtype;
    int64_t count; /* Of elements; 0 if unknown. */
    int64_t bytes;
    RkFrame place;  /* The user's line. All zero if unknown. */
    RkFrame caller; /* Set only against a call from the same @place: where their paths differ. */
    const char *inside; /* The function that the user called there, such as "backward"; or NULL. */
} RkGroupCallFact;

extern const RkSchema rk_group_call_fact_schema;

/** Describes @op of @rank, which @ranks have enqueued alike. It borrows @ranks, and from @waits. */
RkGroupCallFact rk_group_call_fact_make(const RkGroupWaits *waits, uint32_t rank,
                                        const RkGroupOp *op, RkRankSet *ranks);

/** Tests whether DDP or FSDP has made the call. @fact may be NULL. */
bool rk_group_call_is_of_step(const RkGroupCallFact *fact);

/** Like rk_group_call_fact_make(), for the operation of @wait. */
RkGroupCallFact rk_group_wait_fact(const RkGroupWaits *waits, const RkGroupWait *wait,
                                   RkRankSet *ranks);
