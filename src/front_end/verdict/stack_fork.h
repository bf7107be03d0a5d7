/* stack_fork.h: the lines at which the culprits' stack and the other ranks' part. A large program
 * makes its MPI calls in a file of wrappers, whose lines say little of what a rank is doing. */
#pragma once

#include "common/model/report.h"

/** One side. Its line points into the report. */
typedef struct {
    RkRankSet *ranks;    /* The caller frees it. */
    const RkFrame *line; /* NULL if it is in the same file as the side's MPI call. */
    const char *call;    /* The MPI call. */
} RkStackFork;

/**
 * Fills @sides for a stack of @culprits and for the most common one of other ranks, both in MPI.
 * Returns false if there are no such stacks, or they do not part in a function of the user's.
 */
bool rk_stack_fork_find(const RkReport *report, const RkRankSet *culprits, RkStackFork sides[2]);
