/* comms.h: the shapes of communicators, which say how much a collective sends and receives. The log
 * has each when the communicator is made. */
#pragma once

#include "rank/replay/mpi/library.h"

#pragma GCC visibility push(hidden)

typedef struct {
    int rank, size;
    int remote_size; /* 0 unless it is an intercommunicator. */
    int n_dimensions;
    int n_sources, n_destinations;
    uint64_t missing_neighbours; /* A bit for each of a grid's that is MPI_PROC_NULL. */
} RkCommShape;

/** Returns NULL if @handle is not a communicator. */
const RkCommShape *rk_comm_find(RkWord handle);

/** Returns the shape of MPI_COMM_WORLD if @handle is that and MPI runs. Any thread may call it. */
const RkCommShape *rk_comm_find_world(RkWord handle);

/** Logs the shape of the new communicator @handle, which may be MPI_COMM_NULL. */
void rk_comm_add(RkWord handle);

/** The same for one that must not be used yet, and will be like @model. */
void rk_comm_add_like(RkWord handle, RkWord model);

void rk_comm_remove(RkWord handle);

#pragma GCC visibility pop
