/* mpi_calls.h: recognises MPI's functions by name, in every binding. */
#pragma once

#include <stdbool.h>

typedef enum {
    RK_MPI_OTHER,      /* Returns without waiting for another rank, or is unknown to us. */
    RK_MPI_SEND,       /* Can wait for a receiver. */
    RK_MPI_RECEIVE,    /* Can wait for a sender. */
    RK_MPI_EXCHANGE,   /* Can wait for either: MPI_Wait, MPI_Sendrecv. */
    RK_MPI_COLLECTIVE, /* Can wait for all ranks of a communicator. */
    RK_MPI_FINALIZE,
} RkMpiKind;

typedef struct {
    const char *name; /* As C spells it, such as "MPI_Allreduce". Interned. */
    RkMpiKind kind;
    const char *library; /* "MPI", or another that ranks communicate through. */
} RkMpiCall;

/**
 * Recognises @function, such as "PMPI_Recv" or "mpi_recv_f08ts_". A name that only looks like
 * MPI's counts if @in_mpi_library, so that a user's mpi_exchange() stays the user's.
 */
bool rk_mpi_call_from_function(const char *function, bool in_mpi_library, RkMpiCall *call);
