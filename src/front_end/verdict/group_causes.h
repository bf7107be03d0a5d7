/* group_causes.h: the mistakes in the use of process groups that lead to a hang or a timeout. */
#pragma once

#include "front_end/verdict/cause_finders.h"
#include "front_end/verdict/group_fact.h"

typedef struct {
    RkGroupCallFact call;   /* That the culprits have made, or else that waits for them. */
    RkGroupCallFact *other; /* What the other side has made in its place, or NULL. */
    RkRankSet *missing;     /* The ranks that have not come to @call. */
    RkCallDifference difference;
    int64_t surplus;     /* How many calls are extra or skipped; 0 if that is unknown. */
    int64_t hangs_at;    /* The number of the collective in which ranks wait. */
    bool parted_earlier; /* They may have parted before @call, the oldest that is remembered. */
    bool is_even;        /* Neither side is a majority. */
    bool is_late;        /* The missing ranks came, but only after the timeout. */
    bool is_queued;      /* They have enqueued it, behind an operation that is not over. */
    bool lacks_record;   /* They have no record, so they may have come. */
    bool lacks_root;     /* The members' roots could not be compared. */
    int64_t timeout_ms;  /* Of the operation in which ranks wait, or 0. */
    /* Nothing that a rank may still do would let that operation complete. */
    bool is_lasting;
} RkGroupFacts;

extern const RkSchema rk_group_facts_schema;

/** An RkCauseFinder. */
RkCause *rk_find_group_cause(const RkCauseSearch *search);

/** Returns the members whose calls would tell which side of the mismatch @cause is wrong; or NULL.
 */
const RkRankSet *rk_group_cause_awaited(const RkCause *cause);

/** Tests whether @cause, which may be NULL, is one that waiting cannot mend. */
bool rk_group_cause_is_lasting(const RkCause *cause);
