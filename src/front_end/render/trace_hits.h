/* trace_hits.h: reads the hits of a tracepoint alike, whether they have come singly or in a batch.
 */
#pragma once

#include "common/protocol/answers.h"
#include "common/protocol/breakpoint_messages.h"

/** It points into an answer. A dprintf has one value, which is what it has printed. */
typedef struct {
    uint32_t number; /* Of the tracepoint; 0 if the answer is no trace. */
    uint32_t first_hit, n_hits;
    size_t n_values; /* Of each hit. */
    const RkTraceHit *single;
    const RkTraceBatch *batch;
} RkTraceHits;

RkTraceHits rk_trace_hits_of(const RkAnswer *answer);

/** Returns NULL for a dprintf. */
const char *rk_trace_hits_expression(const RkTraceHits *hits, size_t value);

/** Returns a @value of the hit with this @index, or "<error: ...>". Both count from 0. */
char *rk_trace_hits_text(const RkTraceHits *hits, uint32_t index, size_t value);

/** Sets @number if that value is one. */
bool rk_trace_hits_number(const RkTraceHits *hits, uint32_t index, size_t value, double *number);
