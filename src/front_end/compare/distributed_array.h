/* distributed_array.h: one whole array, of which each rank has a part: its local array. */
#pragma once

#include "front_end/compare/layout.h"

/** One rank's value. */
typedef struct {
    uint32_t rank;
    const RkShape *shape;
} RkRankValue;

/** Reads from the memory of @rank_value's rank. */
typedef struct {
    bool (*read)(const RkRankValue *rank_value, uint64_t address, void *bytes, size_t size,
                 void *data, GError **error);
    void *data;
    size_t gap_bytes; /* A gap of so many takes less time to read than a second read. */
} RkRankReader;

typedef struct {
    RkLayoutAxis layout; /* With all its counts. */
    int64_t rank_step;   /* From one local array to the next along this axis. */
    int64_t *starts;     /* Of its blocks, and then its length. NULL if it is cyclic. */
} RkDistributedArrayAxis;

typedef struct {
    const RkRankValue *rank_values;
    size_t n_ranks, n_axes;
    RkDistributedArrayAxis axes[RK_MAX_DIMENSIONS];
    const RkShape *model; /* A local array that is not empty, if there is one. */
    bool is_fortran;      /* A flat local array has the layout's first axis varying fastest. */
} RkDistributedArray;

/** Fits @layout, which has at least one axis, to the @rank_values, which must outlast @distributed.
 */
bool rk_distributed_array_init(RkDistributedArray *distributed, const RkRankValue *rank_values,
                               size_t n_ranks, RkLayout layout, bool is_fortran, GError **error);
void rk_distributed_array_clear(RkDistributedArray *distributed);

/** Returns the local array that has the element with the whole array's @index. */
const RkRankValue *rk_distributed_array_find_owner(const RkDistributedArray *distributed,
                                                   const int64_t *index);

/** A part of the whole array, and where its elements go in a buffer. */
typedef struct {
    int64_t first[RK_MAX_DIMENSIONS], count[RK_MAX_DIMENSIONS];
    int64_t step[RK_MAX_DIMENSIONS]; /* In elements. */
} RkTile;

bool rk_distributed_array_gather(const RkDistributedArray *distributed, const RkTile *tile,
                                 const RkRankReader *reader, char *buffer, GError **error);

/** Steps @index through all below @counts, with the axis @skipped left alone. */
bool rk_index_advance(int64_t *index, const int64_t *counts, size_t n_axes, size_t skipped);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkDistributedArray, rk_distributed_array_clear)
