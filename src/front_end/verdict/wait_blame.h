/* wait_blame.h: follows the waits to the ranks where they end. Ranks that merely wait behind others
 * are left out. */
#pragma once

#include "front_end/verdict/rank_threads.h"

typedef struct {
    GPtrArray *waits;   /* RkMpiWait, by rank: those of @waiters that lead to the fault. */
    RkRankSet *waiters; /* The cycle with all who are in its collectives, or who waits for @ends. */
    RkRankSet *ends;    /* Ranks that are waited for and wait for nobody. Empty for a cycle. */
    RkRankSet *culprits; /* @ends, or the smallest groups of @waiters by call site. */
} RkBlame;

/**
 * Returns the RkMpiWaits that block their threads, by rank. Of each thread's operations, these are
 * the ones with the highest RkMatch.
 */
GPtrArray *rk_blame_holding_waits(const RkMpiWaits *waits);

/**
 * Finds the fault among the @stuck ranks, or among all if that set is empty. Returns NULL if no
 * rank waits, or if all waits end at ranks that are making progress.
 */
RkBlame *rk_blame_new(const RkMpiWaits *waits, const RkRankThreads *threads,
                      const RkRankSet *stuck);
void rk_blame_free(RkBlame *blame);

/** Splits @ranks by their place in the user's code. Returns an array that owns its RkRankSet. */
GPtrArray *rk_blame_group_by_place(const RkRankSet *ranks, const RkRankThreads *threads);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkBlame, rk_blame_free)
