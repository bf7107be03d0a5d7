#include "node/control/trace_log.h"

#include "node/backend/pool.h"
#include "node/control/rank_breakpoints.h"

#include <inttypes.h>
#include <math.h>

RkTracedKind rk_traced_kind_of(const RkTerm *term, bool is_fortran)
{
    if (term->kind == RK_TERM_REAL) {
        return term->size == sizeof(float) ? RK_TRACED_FLOAT : RK_TRACED_DOUBLE;
    }
    if (term->kind != RK_TERM_INTEGER || term->has_names) {
        return RK_TRACED_NONE;
    }
    return term->is_logical  ? (is_fortran ? RK_TRACED_LOGICAL : RK_TRACED_BOOL)
           : term->is_signed ? RK_TRACED_SIGNED
                             : RK_TRACED_UNSIGNED;
}

static char *format_real(uint64_t bits, uint8_t size)
{
    double value = rk_formula_to_real(&(RkFormula){.number = bits}, size);
    bool is_float = size == sizeof(float);
    if (isnan(value)) {
        return g_strdup_printf("%snan(0x%" PRIx64 ")", signbit(value) ? "-" : "",
                               bits & ((UINT64_C(1) << (is_float ? 23 : 52)) - 1));
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strdup(g_ascii_formatd(text, sizeof text, is_float ? "%.9g" : "%.17g", value));
}

static char *format_value(RkTracedKind kind, uint64_t bits)
{
    if (kind == RK_TRACED_FLOAT || kind == RK_TRACED_DOUBLE) {
        return format_real(bits, kind == RK_TRACED_FLOAT ? sizeof(float) : sizeof(double));
    }
    if (kind == RK_TRACED_LOGICAL) {
        return g_strdup(bits ? ".TRUE." : ".FALSE.");
    }
    if (kind == RK_TRACED_BOOL && bits <= 1) {
        return g_strdup(bits ? "true" : "false");
    }
    return g_strdup_printf(kind == RK_TRACED_SIGNED ? "%" PRId64 : "%" PRIu64, bits);
}

void rk_trace_log_add(RkTraceLog *log, const RkTraceFormat *format, const uint64_t *values)
{
    RkInferior *inferior = log->inferior;
    RkRankBreakpoint *breakpoint = rk_breakpoint_find(inferior, format->number);
    if (!breakpoint || rk_rank_breakpoint_ignores_hit(breakpoint)) {
        return;
    }
    RkTraceHit hit = {format->number, breakpoint->n_hits};
    for (size_t i = 0; i < format->n_values; i++) {
        RkTracedValue *traced = rk_schema_list_add(&rk_traced_value_schema, &hit.values);
        traced->expression = g_strdup(breakpoint->spec.expressions[i]);
        traced->value = format_value(format->kinds[i], values[i]);
    }
    rk_inferior_reply(inferior, inferior->pool->log, &rk_trace_hit_schema, &hit);
    rk_schema_clear(&rk_trace_hit_schema, &hit);
}

void rk_trace_log_clear(RkTraceLog *log)
{
    log->inferior = NULL;
}
