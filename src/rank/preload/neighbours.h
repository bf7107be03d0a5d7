/* neighbours.h: finds whom a neighbourhood collective involves. */
#pragma once

#include "rank/preload/recorder.h"

#pragma GCC visibility push(hidden)

/**
 * Makes sure that the ledger's entry @comm lists this rank's neighbours in the topology of @handle,
 * which must be valid. Returns false if they are too many, or none. Takes the lock.
 */
bool rk_neighbours_record(int comm, RkWord handle);

#pragma GCC visibility pop
