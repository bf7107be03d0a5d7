/* datatypes.h: a datatype's signature and layout, which are asked of MPI at its first use. */
#pragma once

#include "rank/mpi_check/call.h"
#include "rank/mpi_check/table.h"

/** Bytes from the buffer's address. */
typedef struct {
    int64_t low, high;
} RkSpan;

struct RkType {
    RkShared shared; /* Its array holds the blocks. */
    uint64_t serial;
    int64_t bytes, extent;
    RkSpan span; /* From the first byte of one item to its last. */
    bool is_predefined, is_pair;
    bool has_addresses; /* Its parts may be in different variables. */

    int n_runs; /* 0 if the signature is not known. One item has them one or more times. */
    RkTraceRun runs[RK_TRACE_MAX_RUNS];

    size_t n_blocks;      /* 0 if the layout is not known. */
    const RkSpan *blocks; /* In rising order. */
    bool overlaps_itself;
};

/** Refuses a datatype that is null, freed or not committed. Returns NULL unless it is known. */
RkType *rk_datatypes_use(RkMpiCall *call, int position, RkWord handle);

/** Returns the bytes from the first that @buffer touches to its last, unless they are too many. */
bool rk_buffer_find_span(const RkBuffer *buffer, RkSpan *span);

/** Writes the signature of @count items of @type, which may be NULL, and returns its size. */
size_t rk_datatypes_write(const RkType *type, int64_t count, RkTraceData *data);
