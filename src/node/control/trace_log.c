#include "node/control/trace_log.h"

#include "common/base/scoped.h"
#include "node/backend/pool.h"
#include "node/control/rank_breakpoints.h"

#include <string.h>

enum {
    // Single hits are shown once for all ranks that have them alike, but take far more time.
    MAX_SINGLE_HITS = 500,
};

// Hits of one tracepoint that follow one another, and have one format.
typedef struct {
    const RkTraceFormat *format;
    uint32_t first_hit, n_hits;
    GArray *values;
} Run;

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

static Run *find_run(RkTraceLog *log, const RkTraceFormat *format, uint32_t hit)
{
    log->runs = log->runs ? log->runs : g_array_new(false, false, sizeof(Run));
    for (size_t i = log->runs->len; i-- > 0;) {
        Run *run = &g_array_index(log->runs, Run, i);
        if (run->format->number != format->number) {
            continue;
        }
        if (memcmp(run->format->kinds, format->kinds, format->n_values) == 0) {
            return run;
        }
        break;
    }
    Run run = {format, hit, 0, g_array_new(false, false, sizeof(uint64_t))};
    return &g_array_index(g_array_append_val(log->runs, run), Run, log->runs->len - 1);
}

void rk_trace_log_add(RkTraceLog *log, const RkTraceFormat *format, const uint64_t *values)
{
    RkRankBreakpoint *breakpoint = rk_breakpoint_find(log->inferior, format->number);
    if (breakpoint && !rk_rank_breakpoint_ignores_hit(breakpoint)) {
        Run *run = find_run(log, format, breakpoint->n_hits);
        g_array_append_vals(run->values, values, format->n_values);
        run->n_hits++;
    }
}

static void send_singly(const RkInferior *inferior, const Run *run, char **expressions)
{
    const uint64_t *value = (uint64_t *)run->values->data;
    for (uint32_t index = 0; index < run->n_hits; index++) {
        RkTraceHit hit = {run->format->number, run->first_hit + index};
        for (size_t i = 0; i < run->format->n_values; i++) {
            GString *text = g_string_new(NULL);
            rk_traced_value_format(run->format->kinds[i], *value++, text);
            *(RkTracedValue *)rk_schema_list_add(&rk_traced_value_schema, &hit.values) =
                (RkTracedValue){g_strdup(expressions[i]), g_string_free(text, false)};
        }
        rk_inferior_reply(inferior, inferior->pool->log, &rk_trace_hit_schema, &hit);
        rk_schema_clear(&rk_trace_hit_schema, &hit);
    }
}

static void send_batch(const RkInferior *inferior, const Run *run, char **expressions)
{
    g_autoptr(GBytes) kinds = g_bytes_new(run->format->kinds, run->format->n_values),
                      values = g_bytes_new(run->values->data, run->values->len * sizeof(uint64_t));
    rk_inferior_reply(inferior, inferior->pool->log, &rk_trace_batch_schema,
                      &(RkTraceBatch){run->format->number, run->first_hit, run->n_hits, expressions,
                                      kinds, values});
}

size_t rk_trace_log_send(RkTraceLog *log)
{
    g_autoptr(GArray) runs = g_steal_pointer(&log->runs);
    size_t n_words = 0;
    for (size_t i = 0; runs && i < runs->len; i++) {
        const Run *run = &g_array_index(runs, Run, i);
        bool is_batch = run->n_hits > MAX_SINGLE_HITS;
        (is_batch ? send_batch : send_singly)(
            log->inferior, run,
            rk_breakpoint_find(log->inferior, run->format->number)->spec.expressions);
        n_words += is_batch ? run->n_hits + run->values->len : 0;
        g_array_unref(run->values);
    }
    return n_words;
}
