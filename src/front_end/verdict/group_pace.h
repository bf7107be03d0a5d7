/* group_pace.h: finds the straggler of a job that makes progress, from the times at which the ranks
 * have enqueued their collectives. */
#pragma once

#include "front_end/verdict/group_fact.h"

typedef struct {
    RkGroupCallFact call; /* The latest collective to which it came last. */
    /* The one that it had enqueued before, so that it spent the time between the two; or NULL. */
    RkGroupCallFact *previous;
    int64_t times, out_of; /* How often it was late for that call, of those that are remembered. */
    int64_t late_us;       /* By how much, on average. */
    int64_t percent;       /* The share of the job's time that this has cost. */
} RkStragglerFacts;

extern const RkSchema rk_straggler_facts_schema;

/** Returns a cause with the straggler as its culprit, or NULL if no rank stands out. */
RkCause *rk_find_straggler(const RkGroupWaits *waits);
