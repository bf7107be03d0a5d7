/* trace_log.h: logs the values that filters have traced, in the words that gdb would give them. */
#pragma once

#include "node/backend/backend.h"
#include "node/conditions/term.h"
#include "node/recovery/patch_layout.h"

typedef enum {
    RK_TRACED_NONE, /* Only gdb can print it. */
    RK_TRACED_SIGNED,
    RK_TRACED_UNSIGNED,
    RK_TRACED_FLOAT,
    RK_TRACED_DOUBLE,
    RK_TRACED_BOOL,
    RK_TRACED_LOGICAL, /* Fortran's. */
} RkTracedKind;

RkTracedKind rk_traced_kind_of(const RkTerm *term, bool is_fortran);

/** What the records of one tracepoint at one site hold. */
typedef struct {
    uint32_t number;
    size_t n_values;
    RkTracedKind kinds[RK_MAX_TRACED_VALUES];
} RkTraceFormat;

/** Hits of one process. They reach its pool's log when this is cleared, at the latest. */
typedef struct {
    RkInferior *inferior;
} RkTraceLog;

/** Counts a hit of the tracepoint, and logs @values unless the hit is to be ignored. */
void rk_trace_log_add(RkTraceLog *log, const RkTraceFormat *format, const uint64_t *values);
void rk_trace_log_clear(RkTraceLog *log);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkTraceLog, rk_trace_log_clear)
