/* open_mpi.h: the requests that a thread waits for, from the message queues of Open MPI's ob1. */
#pragma once

#include "common/model/envelope.h"
#include "node/runtimes/call_in_progress.h"

/** One libmpi, however many processes have loaded it. */
typedef struct RkOpenMpi RkOpenMpi;

/** Returns NULL unless @module is Open MPI's libmpi. */
RkOpenMpi *rk_open_mpi_new(RkModule *module);
void rk_open_mpi_free(RkOpenMpi *library);

/**
 * Returns "MPI_COMM_WORLD" or "MPI_COMM_SELF" if that is what the C @handle is in the process of
 * @call, where @library is loaded at @bias; else NULL. Works for every version.
 */
const char *rk_open_mpi_name_handle(const RkOpenMpi *library, uint64_t bias,
                                    const RkCallInProgress *call, uint64_t handle);

/**
 * Appends a copy of @base for each message that @call waits for, up to 64, or for a collective one
 * with its communicator. Appends nothing for a build whose layout is unknown, or if the rank moves.
 */
void rk_open_mpi_read_envelopes(const RkOpenMpi *library, uint64_t bias,
                                const RkCallInProgress *call, const RkEnvelope *base,
                                GArray *envelopes);
