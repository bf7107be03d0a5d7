/* worker_group.h: the list of a rank's worker processes; workers.h says what those are.
 *
 * Where a function takes a @rank, that is the rank's own process. */
#pragma once

#include "node/backend/inferior.h"

/** Returns the RkInferior of each worker that has not been forgotten. A worker has none itself. */
const GPtrArray *rk_workers_list(const RkInferior *rank);

void rk_workers_add(RkInferior *worker);
void rk_workers_remove(RkInferior *worker);

/** The children of a rank that were not attached to, and so cannot hit its breakpoints. */
typedef struct {
    GPtrArray *programs;   /* The interned paths of the first few that run other programs. */
    bool are_unsupported;  /* It had workers, which its debugger cannot follow. */
    uint32_t worker_limit; /* If not 0, it had more workers than that at one time. */
} RkUnfollowedChildren;

RkUnfollowedChildren *rk_workers_unfollowed(const RkInferior *rank);
