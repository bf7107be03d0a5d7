/* trace.h: writes the rank's trace; see common/rank_interface/mpi_trace.h. */
#pragma once

#include "common/rank_interface/mpi_trace.h"

/** @path must stay valid. No file is made before the first record. */
void rk_trace_prepare(const char *path);

/** Returns room for RK_TRACE_RECORD_BYTES, in which the next record is built. */
void *rk_trace_draft(void);

/** Appends the first @bytes of the draft. */
void rk_trace_commit(RkTraceType type, unsigned flags, size_t bytes);

void rk_trace_add(RkTraceType type, unsigned flags, const void *body, size_t bytes);

/** Adds an RkTraceStep. */
void rk_trace_step(RkTraceType type, unsigned flags, uint64_t operation, uint32_t site);

/** Returns the number for a new operation. */
uint64_t rk_trace_begin_operation(void);

/** Returns the number of the last one. */
uint64_t rk_trace_last_operation(void);
