/* failure_stops.h: lets the agent stop a debugged rank that is about to end the job without a
 * signal and without MPI_Abort: at a fatal MPI error, or as it exits with an error before
 * MPI_Finalize. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/** Call it before main(), and only in a rank that is debugged. */
void rk_failure_stops_prepare(void);

bool rk_failure_stops_are_on(void);

/** Waits while the agent holds the rank. Does nothing in a rank that is not debugged. */
void rk_failure_stops_offer_mpi_error(void);

#pragma GCC visibility pop
