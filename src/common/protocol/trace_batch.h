/* trace_batch.h: hits of a tracepoint that have come too fast to be sent one by one. */
#pragma once

#include "common/model/schema.h"

/** What the 64 bits of a traced value are. */
typedef enum {
    RK_TRACED_NONE, /* Only gdb can print it. */
    RK_TRACED_SIGNED,
    RK_TRACED_UNSIGNED,
    RK_TRACED_FLOAT,
    RK_TRACED_DOUBLE,
    RK_TRACED_BOOL,
    RK_TRACED_LOGICAL, /* Fortran's. */
} RkTracedKind;

/** Appends the value as gdb prints it. */
void rk_traced_value_format(RkTracedKind kind, uint64_t bits, GString *text);

/** Comes in the log in place of an RkTraceHit for each of some hits that follow one another. */
typedef struct {
    uint32_t number, first_hit, n_hits;
    char **expressions;
    GBytes *kinds;  /* A byte for each expression. */
    GBytes *values; /* A uint64_t for each hit and expression. */
} RkTraceBatch;

extern const RkSchema rk_trace_batch_schema;

/**
 * A request without a body or an answer: the ranks' traces so far have been taken to be shown.
 * Until then a rank that has traced much is held up, so that memory does not fill.
 */
extern const RkSchema rk_traces_taken_schema;
