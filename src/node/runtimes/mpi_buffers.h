/* mpi_buffers.h: the memory that an MPI call is to read or write. */
#pragma once

#include "common/model/clue.h"
#include "node/runtimes/mpi_arguments.h"

/**
 * Adds to @clues each buffer of @rank's @call that is not wholly mapped. If the rank @has_failed
 * in the call it adds the others too, since the fault's address may yet point into one.
 */
void rk_mpi_buffers_examine(const RkProcessView *view, const RkKeptCall *call, uint32_t rank,
                            bool has_failed, GPtrArray *clues);

/** Sets the value, the mapped bytes and the flaw in @facts, from its buffer and bytes. */
void rk_mpi_buffer_measure(const RkProcessView *view, RkFailureFacts *facts);

/** Sets the receive and the filter of @clue, if @call itself receives data. */
void rk_mpi_buffers_describe_receive(const RkProcessView *view, const RkKeptCall *call,
                                     RkClue *clue);
