/* trace_reader.h: reads one process's trace while it grows; see rank_interface/mpi_trace.h. */
#pragma once

#include "common/rank_interface/mpi_trace.h"

#include <glib.h>

typedef struct {
    char *path; /* Less the segment's number. */
    unsigned segment;
    size_t offset;
    bool is_whole; /* As far as can be told: no record or segment was missing at the last read. */
} RkTraceReader;

/** @body has a zero after its @bytes, and is valid only during the call. */
typedef void RkRecordFunc(RkTraceHeader header, const void *body, size_t bytes, void *data);

/** Passes on some of the new records, and removes a segment that it ends. Returns their bytes. */
size_t rk_trace_reader_read(RkTraceReader *reader, RkRecordFunc *take, void *data);
