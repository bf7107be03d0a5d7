/* wait_blame.h: follows the graph's waits to the ranks where they end. Ranks that merely wait
 * behind others are left out. */
#pragma once

#include "front_end/verdict/job_graph.h"

typedef struct {
    GPtrArray *waits;   /* RkMpiWait, by rank: those of @waiters that lead to the fault. */
    RkRankSet *waiters; /* The cycle with all who are in its collectives, or who waits for @ends. */
    RkRankSet *ends;    /* Ranks that are waited for and wait for nobody. Empty for a cycle. */
    /* @ends, but for those that wait for Rankle knows not whom; or the odd ones out in a cycle. */
    RkRankSet *culprits;
    RkEvidence evidence; /* Of the weakest edge from @waiters to the fault. */
} RkBlame;

/** Returns a blame of nobody. */
RkBlame *rk_blame_new(void);
void rk_blame_free(RkBlame *blame);

/**
 * Finds the fault among the nodes that @is_stuck marks, or among all if it is NULL. It follows
 * edges with at most the evidence @most. Returns NULL if no rank waits.
 */
RkBlame *rk_blame_find(const RkJobGraph *job, const bool *is_stuck, RkEvidence most);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkBlame, rk_blame_free)
