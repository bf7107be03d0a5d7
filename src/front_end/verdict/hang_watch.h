/* hang_watch.h: follows a job's ledgers over time, and says when to look for a deadlock.
 *
 * Feed it a round about twice a second. When it wants stacks, or when a report is due anyway: take
 * the stacks, let the ranks go, feed it another round, and ask for the verdict. That last round
 * shows that the ranks did not move while their stacks were taken.
 *
 * A round has only the nodes' summaries. The watch fetches ledgers when these make it suspect a
 * deadlock, and for a verdict, so the calls that take a watch which is not const may wait. */
#pragma once

#include "front_end/verdict/node_ledgers.h"
#include "front_end/verdict/wait_history.h"

typedef struct RkHangWatch RkHangWatch;

/** A watch whose @source has no function only follows the progress. */
RkHangWatch *rk_hang_watch_new(RkLedgerSource source);
void rk_hang_watch_free(RkHangWatch *watch);

/**
 * Takes the RkNodeSummary of all nodes that answered in the round that began at @now_us. Copying
 * for a round must begin after the one before has arrived. A round that mixes the ranks of two
 * launches gives no verdict. If @is_urgent, as after a sample, a suspicion is tested without
 * backing off.
 */
void rk_hang_watch_add_round(RkHangWatch *watch, const GArray *summaries, int64_t now_us,
                             bool is_urgent);

/**
 * Fetches the ledgers of @choice, unless this round has done so, and returns the *@size states by
 * rank. They last until the next call on @watch that may wait.
 */
const RkRankState *rk_hang_watch_read(RkHangWatch *watch, RkLedgerChoice choice, uint32_t *size);

/** Returns for how long, at the last round, no rank had made progress. 0 if it had no ledgers. */
int64_t rk_hang_watch_quiet_us(const RkHangWatch *watch);

/**
 * Tests whether only the stacks are missing for a proof. After they have spoiled one, it waits
 * longer each time before it asks again.
 */
bool rk_hang_watch_wants_stacks(const RkHangWatch *watch);

/** Returns what the judge needs of the last round. It lasts as rk_hang_watch_read()'s states do. */
RkWaitHistory rk_hang_watch_history(RkHangWatch *watch);

/** Notes that stacks have been judged with the last round, and whether that proved a deadlock. */
void rk_hang_watch_note_sample(RkHangWatch *watch, bool is_proven);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkHangWatch, rk_hang_watch_free)
