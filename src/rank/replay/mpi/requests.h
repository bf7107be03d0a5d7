/* requests.h: operations that a call begins and a later one completes. What such an operation
 * receives is in the log where the program learns that it is complete. */
#pragma once

#include "rank/replay/mpi/call.h"

#pragma GCC visibility push(hidden)

/** Before a call: copies the requests that it may complete, and makes sure that it has statuses. */
void rk_requests_prepare(RkReplayCall *call);

/** Frees what that has allocated. */
void rk_requests_clean_up(RkReplayCall *call);

/** Logs the data that a blocking call has received. */
void rk_requests_receive_now(RkReplayCall *call);

/** Keeps the regions of a call that has made a request. */
void rk_requests_add(RkReplayCall *call);

/** Logs the new handles and the received data of the requests that a wait or a test completed. */
void rk_requests_complete(RkReplayCall *call);

/** Before MPI_Start and MPI_Startall: checks what they send. */
void rk_requests_start(RkReplayCall *call);

/** After the calls of these names. */
void rk_requests_cancel(RkReplayCall *call);
void rk_requests_free(RkReplayCall *call);
void rk_requests_begin_split_read(RkReplayCall *call);
void rk_requests_end_split_read(RkReplayCall *call);

/** Tests whether a test or a probe has found nothing. */
bool rk_poll_has_failed(const RkReplayCall *call);

/** Gives the program the results of such a test or probe. */
void rk_poll_fail(const RkReplayCall *call);

#pragma GCC visibility pop
