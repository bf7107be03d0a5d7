/* local_calls.h: calls whose answers a replay knows without the log. They are not recorded, so any
 * thread may make them, and a rebuilt program may make more or fewer. */
#pragma once

#include "rank/replay/mpi/call.h"

#pragma GCC visibility push(hidden)

/**
 * Returns whether @call is such a one. In a replay it then has been carried out, and has @result.
 * Only the first thread may look at what changes while the program runs.
 */
typedef bool RkLocalCall(const RkReplayCall *call, bool is_first_thread, RkWord *result);

/** Returns NULL if calls of @function are always in the log. */
RkLocalCall *rk_local_call_find(const RkMpiFunction *function);

#pragma GCC visibility pop
