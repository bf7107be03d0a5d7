/* operands.h: which parts of its buffers a call sends and receives on this rank. */
#pragma once

#include "rank/replay/mpi/call.h"

#pragma GCC visibility push(hidden)

/** Fills the call's regions, and checks those counts and datatypes that matter on this rank. */
void rk_operands_find(RkReplayCall *call);

/** The same for a partitioned message. */
void rk_operands_find_partitioned(RkReplayCall *call);

/** Logs the bytes that MPI_Pack has written. */
void rk_operands_exchange_packed(RkReplayCall *call);

/** Checks the bytes that MPI_Unpack has read. */
void rk_operands_check_packed(RkReplayCall *call);

#pragma GCC visibility pop
