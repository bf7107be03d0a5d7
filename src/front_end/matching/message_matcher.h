/* message_matcher.h: pairs sends with receives as MPI has, and compares their signatures.
 *
 * Messages with one communicator, source, destination and tag do not overtake each other. So the
 * nth send on such a channel meets the nth receive that has got a message of that channel. */
#pragma once

#include "front_end/matching/traced_job.h"

GHashTable *rk_channels_new(void);

void rk_message_matcher_post(RkTracedOp *op);

/** Notes that the receive @op is done. The step has what its wildcards stood for. */
void rk_message_matcher_resolve(RkTracedOp *op, const RkTraceStep *step, bool is_cancelled);

/** After the job: pairs the receives that were not done, and reports the messages that are left. */
void rk_message_matcher_finish(RkTracedJob *job);

/** Returns an unmatched send from the peer of @receive to its rank, or NULL. */
const RkTracedOp *rk_message_matcher_find_near_miss(const RkTracedOp *receive);

/** Tests whether an unmatched send suits @receive. */
bool rk_message_matcher_could_match(const RkTracedOp *receive);

/** Tests whether an unmatched receive suits @send. */
bool rk_message_matcher_could_be_taken(const RkTracedOp *send);
