/* deadlock_proof.h: the rules by which a rank's record shows that it cannot go on. Whatever is not
 * known counts as able to act, so a doubt can only shrink a deadlock. */
#pragma once

#include "front_end/verdict/job_graph.h"

/**
 * Returns why the rank may still act. With @threads NULL, it is supposed to have no threads but
 * those in its ledger.
 */
RkDoubt rk_deadlock_doubt(const RkRankState *state, const RkRankThreads *threads, bool is_halted);

/** Tests whether the thread waits for all its operations, of which one needs another rank to act.
 */
bool rk_deadlock_is_surely_held(const RkMpiWaits *waits, uint32_t rank, const RkCaller *caller);

/** Tests whether the wait of a thread that is not surely held may end without another rank's help.
 */
bool rk_deadlock_may_end_unaided(const RkMpiWaits *waits, uint32_t rank, const RkCaller *caller);

/** Returns the most bytes that MPI may still be moving for one of the @stuck ranks, or 0 if their
 * arrival could release nobody. */
int64_t rk_deadlock_bytes_under_way(const RkMpiWaits *waits, const RkRankSet *stuck);

/** Returns the highest RkMatch among the operations that @caller of @rank waits for. */
RkMatch rk_deadlock_firmest_match(const RkMpiWaits *waits, uint32_t rank, const RkCaller *caller);

/** Tests whether @wait is a send so small that MPI completes it without its receive. */
bool rk_deadlock_is_surely_eager(const RkMpiWait *wait);

/** Tests whether MPI has had the time to do what it can for the @stuck ranks. */
bool rk_deadlock_has_settled(const RkMpiWaits *waits, const RkWaitHistory *history,
                             const RkRankSet *stuck);

/** Returns the first doubt about the RkMpiWait in @waits, or about their ranks. */
RkOpenDoubt rk_deadlock_find_doubt(const RkJobGraph *job, const GPtrArray *waits);
