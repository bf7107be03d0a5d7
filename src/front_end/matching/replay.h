/* replay.h: finds deadlocks by replaying the ranks' waits as under an MPI that buffers no send and
 * lets no rank leave a collective before all have entered it.
 *
 * Messages meet the receives that they really met. A circle of waits is a deadlock unless a
 * wildcard, a probe or a test has a part in it, since the program might then have taken another
 * course. */
#pragma once

#include "front_end/matching/traced_job.h"

/** Notes that the owner of @op has waited for it at @site, or has found it done (@is_timed). */
void rk_replay_add_wait(RkTracedOp *op, const RkCallSite *site, bool is_timed);

void rk_replay_drop_waits(RkTracedRank *rank);

/** Goes on as far as the traces have been read. */
void rk_replay_advance(RkTracedJob *job);

/** After the job, when what is unmatched is known to stay so. */
void rk_replay_finish(RkTracedJob *job);
