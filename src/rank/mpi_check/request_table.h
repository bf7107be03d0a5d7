/* request_table.h: finds a request by its handle.
 *
 * Open MPI and MPICH give one handle to all requests that are complete when they are made, such as
 * short sends. Those are told apart by where the program keeps the handle, if it has not moved it.
 */
#pragma once

#include "rank/mpi_check/flights.h"

struct RkRequest {
    RkRequest *older, *newer; /* A ring of those with the same handle. */
    RkWord handle, address;
    uint32_t site; /* Of the call that made it, or that last started it. */
    bool is_active, is_persistent, is_cancelled;
    bool is_released; /* Of a taken one: MPI has taken its handle back. */
    bool is_guess;    /* Of a taken one: the program may have meant another with its handle. */
    bool is_unsure;   /* It may have been completed in the place of such a guess. */
    RkComm *comm;     /* Held. */
    RkWork work;      /* Its buffers are not used. */
    RkFlight *flights[RK_MAX_OPERANDS];
    RkMessage message; /* What each start posts, if its buffer has a parameter. Its type is held. */
};

/** Adds @request as the newest with its handle, or as the oldest. Returns false without memory. */
bool rk_request_table_add(RkRequest *request, bool is_oldest);

/** Removes and returns the request with @handle that the program keeps at @address; or NULL.
 * An address of 0 is one that is not known. */
RkRequest *rk_request_table_take(RkWord handle, RkWord address);

/** Returns the oldest with @handle, or NULL. */
RkRequest *rk_request_table_peek(RkWord handle);

void rk_request_table_visit(void (*visit)(const RkRequest *request, void *data), void *data);
