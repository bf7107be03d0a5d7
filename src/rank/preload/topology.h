/* topology.h: asks MPI for a rank's neighbours in a communicator's topology. */
#pragma once

#include "rank/preload/abi.h"

#pragma GCC visibility push(hidden)

/** The ranks are in the order of a buffer's parts, and negative for MPI_PROC_NULL. */
typedef struct {
    const int *sources, *targets; /* One list, unless the graph is a distributed one. */
    int n_sources, n_targets;
} RkNeighbours;

/** How many ints rk_topology_find_neighbours() needs for @limit sources, and as many targets. */
#define RK_TOPOLOGY_ROOM(limit) (3 * (size_t)(limit))

/**
 * Finds the neighbours of @rank, which is the caller's in @comm. The lists lie in @room. Fails if
 * @comm has no topology, or if a list would be longer than @limit.
 */
bool rk_topology_find_neighbours(const RkAbi *abi, RkWord comm, int rank, int *room, int limit,
                                 RkNeighbours *found);

#pragma GCC visibility pop
