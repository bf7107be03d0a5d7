/* regions.h: the data that a call sends or receives, in the log. What is sent is only hashed. */
#pragma once

#include "rank/replay/mpi/layout.h"

#pragma GCC visibility push(hidden)

/** @count items of @layout from @address. */
typedef struct {
    RkWord address;
    int64_t count;
    RkLayout *layout; /* Held. */
    const char *argument;
} RkRegion;

/** All zero is an empty list. */
typedef struct {
    RkRegion *items;
    size_t count, capacity;
    /* A datatype is unknown, or memory cannot be read. If MPI accepts that, it cannot be replayed.
     */
    bool is_broken;
} RkRegions;

/** Appends @region unless it is empty, and holds its layout. That may be NULL. */
void rk_regions_add(RkRegions *regions, RkRegion region);

/** Appends all of @more, and leaves that empty. */
void rk_regions_move(RkRegions *regions, RkRegions *more);

void rk_regions_clear(RkRegions *regions);

/** Writes a hash of each region's data, or stops the replay unless they are as recorded. */
void rk_regions_check(RkRegions *regions);

/** Writes the first @n_bytes of the regions' data, or overwrites them with the recorded ones. */
void rk_regions_exchange(const RkRegions *regions, int64_t n_bytes);

#pragma GCC visibility pop
