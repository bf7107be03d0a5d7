/* thread_snapshots.h: copies threads for the stack reader while a debugger traces them, so that
 * Rankle cannot pause them itself. */
#pragma once

#include "node/backend/pool.h"
#include "node/target/snapshot.h"

/**
 * Returns the inferior through which the prepared @snapshot is to be filled in. If @pool has none,
 * fills it in without a pause, and returns NULL.
 */
RkInferior *rk_snapshot_find_inferior(const RkPool *pool, RkSnapshot *snapshot);

/**
 * Fills in the entry of @snapshots for each of @inferiors, as rk_pause_and_copy() does. Those that
 * were running are running again on return.
 */
void rk_snapshots_copy_inferiors(const GPtrArray *inferiors, const GPtrArray *snapshots);
