/* arguments.h: the arguments of a call in the log, each by its role. */
#pragma once

#include "rank/replay/mpi/call.h"

#pragma GCC visibility push(hidden)

/** Fills the call's args from what was passed. */
void rk_arguments_read(RkReplayCall *call);

/** Returns a hash of the numbers and handles that a test or a probe reads. Logs nothing. */
uint64_t rk_arguments_hash(const RkReplayCall *call);

/** Writes what the call reads, but for its operands; or stops the replay where that differs. */
void rk_arguments_check(RkReplayCall *call);

/** The same for one @handle, which is or is in the argument at @position. */
void rk_arguments_check_handle(const RkReplayCall *call, int position, RkWord handle);

/** Writes what the call has written, but for its operands and the requests that it completes; or
 * gives the program the recorded values. */
void rk_arguments_exchange_results(RkReplayCall *call);

/** The same for element @index of the handles at @position. */
void rk_arguments_exchange_handle(const RkReplayCall *call, int position, size_t index);

#pragma GCC visibility pop
