/* requests.h: follows each request from the call that makes it to the one that completes it. */
#pragma once

#include "rank/mpi_check/call.h"

/** Notes the request that a successful call has returned for its work. */
void rk_requests_add(RkMpiCall *call);

/** Enters a call that starts, waits for, tests, cancels or frees requests. */
void rk_requests_enter(RkMpiCall *call);

/** Before MPI_Finalize, provisionally, and after it: reports those that are not complete. */
void rk_requests_report_active(RkMpiCall *call, bool is_provisional);
