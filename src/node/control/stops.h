/* stops.h: acts on the stops of threads. Each makes its rank stop, or the thread goes on.
 *
 * A back end's events only queue a stop with its thread. A round takes the queued stops to the
 * files that judge them (hits.h, python_stops.h, stepping.h, attaching.h), and carries out the
 * decisions.
 * @inferiors is a list of RkInferior, such as one debugger's. A worker's rank must be in it too. */
#pragma once

#include "node/backend/pool.h"

/** Makes one round. Call it after anything that may have taken events. */
void rk_stops_settle(const GPtrArray *inferiors);

/**
 * Returns when a round has more to do without any further event: 0 if now, or if a change of state
 * is still to be taken (state_changes.h); INT64_MAX if never.
 */
int64_t rk_stops_due_us(const GPtrArray *inferiors);

/** Tests whether a round would have a stop or an attach to act on. */
bool rk_stops_have_work(const GPtrArray *inferiors);
