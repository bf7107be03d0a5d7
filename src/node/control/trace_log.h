/* trace_log.h: logs the values that filters have traced, in the words that gdb would give them. */
#pragma once

#include "common/protocol/trace_batch.h"
#include "node/backend/backend.h"
#include "node/conditions/term.h"
#include "node/recovery/patch_layout.h"

RkTracedKind rk_traced_kind_of(const RkTerm *term, bool is_fortran);

/** What the records of one tracepoint at one site hold. */
typedef struct {
    uint32_t number;
    size_t n_values;
    uint8_t kinds[RK_MAX_TRACED_VALUES]; /* RkTracedKind */
} RkTraceFormat;

/** Hits of one process. They are kept until rk_trace_log_send(). */
typedef struct {
    RkInferior *inferior;
    GArray *runs;
} RkTraceLog;

/** Counts a hit of the tracepoint, and logs @values unless the hit is to be ignored. */
void rk_trace_log_add(RkTraceLog *log, const RkTraceFormat *format, const uint64_t *values);

/** Adds the hits to the pool's log, and empties @log. Returns how many words went in batches. */
size_t rk_trace_log_send(RkTraceLog *log);
