/* arguments.h: the checks that follow from a function's signature, and the handles that it makes or
 * frees. Whether a buffer's arguments count depends on the rank, so buffers.h has those. */
#pragma once

#include "rank/mpi_check/call.h"

/** Refuses bad arguments, and sets the call's communicator. */
void rk_arguments_check(RkMpiCall *call);

/** Notes the handles that a successful call has made, committed or freed. */
void rk_arguments_note_handles(RkMpiCall *call);

/** Refuses the argument unless it is a peer in the call's communicator or MPI_PROC_NULL. */
bool rk_arguments_check_peer(RkMpiCall *call, int position);

/** Returns the RkReduction of the call's operator, and refuses one that does not suit @type. */
int rk_arguments_check_operator(RkMpiCall *call, int position, const RkType *type);
