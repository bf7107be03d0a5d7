/* deadlock_proof.h: finds the ranks that nothing can release. Whatever is not known counts as able
 * to act, so a doubt can only shrink the result. */
#pragma once

#include "front_end/verdict/rank_threads.h"

/**
 * Returns the ranks that will never send, receive or join a collective again, provided that MPI
 * has had time to do what it can for them. The set is empty unless one of them waits.
 *
 * With @threads NULL, ranks are supposed to have no threads but those in their ledgers.
 */
RkRankSet *rk_deadlock_find_stuck(const RkMpiWaits *waits, const RkRankThreads *threads);

/** Returns why @rank may still act, completing "rank 3 ...", or NULL. @threads may be NULL. */
const char *rk_deadlock_doubt(const RkMpiWaits *waits, const RkRankThreads *threads, uint32_t rank);

/** Returns words, in the same form, for the first RkGap in @gaps that prevents a proof; or NULL. */
const char *rk_deadlock_describe_gaps(uint32_t gaps);

/** Returns the most bytes that MPI may still be moving for one of the @stuck ranks, or 0 if their
 * arrival could release nobody. */
int64_t rk_deadlock_bytes_under_way(const RkMpiWaits *waits, const RkRankSet *stuck);

/** Returns the highest RkMatch among the operations that @caller of @rank waits for. */
RkMatch rk_deadlock_firmest_match(const RkMpiWaits *waits, uint32_t rank, const RkCaller *caller);

/** Tests whether @wait is a send so small that MPI completes it without its receive. */
bool rk_deadlock_is_surely_eager(const RkMpiWait *wait);
