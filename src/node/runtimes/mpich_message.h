/* mpich_message.h: MPICH's account of an error. Results are interned. */
#pragma once

#include "common/model/clue.h"
#include "node/runtimes/process_view.h"

/**
 * Sets the error class and the message in @facts, if @frames are those of a thread in which MPICH
 * ends the job for an error.
 */
bool rk_mpich_message_read(const RkProcessView *view, const GArray *frames, RkFailureFacts *facts);

/** Returns the most specific part of a @message from any MPI's MPI_Error_string(), or NULL. */
const char *rk_mpi_message_shorten(const char *message);
