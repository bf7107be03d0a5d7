/* flights.h: the buffers that MPI is using after the call that gave them has returned. */
#pragma once

#include "rank/mpi_check/call.h"

typedef struct RkFlight RkFlight;

/** Reports if @buffer shares bytes with one in flight, and either is written. Returns whether. */
bool rk_flights_check(RkMpiCall *call, const RkBuffer *buffer);

/**
 * Before a receive is posted: notes the first bytes of its @buffer for the flight that follows. MPI
 * stores each byte once, so if one is seen to change twice, the program has written it.
 */
void rk_flights_glimpse(RkMpiCall *call, const RkBuffer *buffer);

/** Looks at those bytes again, before a wait. @flight may be NULL. */
void rk_flight_look(RkFlight *flight);

/** Puts @buffer in flight for a request. Returns NULL if there is nothing to watch. */
RkFlight *rk_flight_begin(RkMpiCall *call, const RkBuffer *buffer);

/** Ends @flight, which may be NULL. Unless @call is NULL, reports there if it was changed. */
void rk_flight_end(RkMpiCall *call, RkFlight *flight);

/** Puts @buffer in flight until the transfers to @target on the call's window are complete. */
void rk_flights_begin_transfer(RkMpiCall *call, const RkBuffer *buffer, int target);

/** Ends those to @target, which may be RK_TRACE_ANY. */
void rk_flights_end_transfers(RkMpiCall *call, int target);
