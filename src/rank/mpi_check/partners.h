/* partners.h: with whom a rank exchanges data in a collective. */
#pragma once

#include "rank/mpi_check/call.h"

/** The ranks that a buffer has a part for, in the order of the parts. */
typedef struct {
    int count;
    const int *ranks; /* Negative for MPI_PROC_NULL. NULL stands for all of the peers. */
} RkPartners;

/**
 * Finds whom @call receives from and sends to. Fails among neighbours if there are too many, or
 * the communicator has no topology. The lists last until the next call.
 */
bool rk_partners_find(RkMpiCall *call, RkPartners *sources, RkPartners *targets);

/** Returns the index of the one part for @peer, or -1. */
int rk_partners_find_part(const RkPartners *partners, int peer);

bool rk_partners_include(const RkPartners *partners, int peer);

static inline bool rk_partners_have_part(const RkPartners *partners, int index)
{
    return !partners->ranks || partners->ranks[index] >= 0;
}
