/* positions.h: where each rank is, with ranks in the same call at the same place as one group. */
#pragma once

#include "common/model/report.h"
#include "node/runtimes/frame_roles.h"

typedef struct {
    RkRankSet *ranks;
    RkFrame place;    /* The innermost frame in the user's code; all zero if there is none. */
    const char *call; /* The MPI call or library function that it is in, or NULL. */
    bool in_mpi;
    const char *library; /* As RkMpiCall has it, if @in_mpi. */
    RkMpiKind kind;
    RkOrigin origin;
    bool moving;        /* The samples saw these ranks in other places too. */
    bool has_raised;    /* The place is a traceback's, and the ranks have left it. */
    const char *target; /* Words to follow the call, such as " for rank 4"; or NULL. */
} RkPosition;

/**
 * Returns the RkPositions of the ranks that were read, smallest first. A rank is where its failed
 * thread is, else its main thread if that computes, else a thread inside MPI, else its main thread.
 */
GPtrArray *rk_positions_find(const RkReport *report);
