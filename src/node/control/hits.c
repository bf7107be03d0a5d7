#include "node/control/hits.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/breakpoint_locations.h"
#include "node/control/breakpoints.h"
#include "node/control/python_link.h"
#include "node/gdb/convenience.h"
#include "node/gdb/libraries.h"

// The one key in an event's condition_results. Its value maps each condition to true, false or
// gdb's error.
#define OUTCOMES "rankle-conditions"

typedef struct {
    RkInferior *inferior;
    json_t *outcomes;
    const char *condition;
    const RkMiCall *call;
} Test;

// One hit of a tracepoint.
typedef struct {
    RkInferior *inferior;
    RkTraceHit hit;
    char **expressions;
    RkMiBatch *values;
    bool is_formatted;
} Trace;

struct RkHits {
    RkMiBatch *calls;
    GArray *tests, *traces;
};

typedef struct {
    RkHits *hits;
    RkInferior *inferior;
    int thread;
    RkStopEvent *event;
} Hit;

RkHits *rk_hits_new(void)
{
    RkHits hits = {rk_mi_batch_new(), g_array_new(false, false, sizeof(Test)),
                   g_array_new(false, false, sizeof(Trace))};
    return g_memdup2(&hits, sizeof hits);
}

// gdb names only the first of several breakpoints at one address.
static bool is_hit(const Hit *hit, const RkBreakpointUse *use)
{
    bool is_named = use->backend_number == hit->event->breakpoint;
    if (use->is_disabled || !use->backend_number || hit->event->kind != RK_EVENT_BREAKPOINT) {
        return is_named && !use->is_disabled;
    }
    uint64_t address = hit->event->frame.address;
    // Rankle's own MPI_Send stands before MPI's, and a breakpoint by that name would be hit twice.
    const RkLibrary *library = rk_library_at(hit->inferior, address);
    if (library && rk_library_is_preload(library)) {
        return false;
    }
    // The same goes for the stub through which a library without debug information is called.
    const char *function = hit->event->frame.signature, *asked = use->spec.location;
    if (function && asked && g_str_has_suffix(function, "@plt") && !strpbrk(asked, "@*")) {
        return false;
    }
    const RkCorrectedLocation *placement =
        rk_corrected_location_find(hit->inferior, use->spec.number, address);
    if (placement || is_named) {
        return !placement || placement->backend_number;
    }
    g_autoptr(GArray) locations =
        hit->inferior->backend->breakpoint->list_locations(hit->inferior, use->backend_number);
    RK_FOREACH_VALUE (const RkBackendLocation, location, locations) {
        if (location->address == address) {
            return true;
        }
    }
    return false;
}

static const char *own_condition(const RkInferior *inferior, const RkRankBreakpoint *use)
{
    return inferior->backend->breakpoint->tests_condition(inferior, use->spec.kind)
               ? NULL
               : rk_text_intern(use->spec.condition);
}

static RkMiCall *evaluate(const Hit *hit, RkMiBatch *batch, const char *expression)
{
    g_autofree char *own = rk_convenience_rewrite(hit->inferior, expression, NULL),
                    *quoted = rk_mi_quote(own);
    return rk_gdb_send(hit->inferior->instance->gdb, batch, NULL,
                       "-data-evaluate-expression --thread %d --frame 0 %s", hit->thread, quoted);
}

// Returns whether there was any to test.
static bool test_conditions(const Hit *hit)
{
    RkHits *hits = hit->hits;
    g_autoptr(json_t) outcomes = json_object();
    size_t n_before = hits->tests->len;
    RK_FOREACH_VALUE (const RkBreakpointUse, use, hit->inferior->breakpoints) {
        if (own_condition(hit->inferior, use) && is_hit(hit, use)) {
            g_autofree char *negated = rk_mi_negate(own_condition(hit->inferior, use));
            Test test = {hit->inferior, json_incref(outcomes), own_condition(hit->inferior, use),
                         evaluate(hit, hits->calls, negated)};
            g_array_append_val(hits->tests, test);
        }
    }
    if (hits->tests->len == n_before) {
        return false;
    }
    hit->event->condition_results =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)json_decref);
    g_hash_table_insert(hit->event->condition_results, OUTCOMES, json_incref(outcomes));
    return true;
}

static RkMiCall *format_values(const Hit *hit, RkMiBatch *batch, const char *arguments)
{
    g_autofree char *own = rk_convenience_rewrite(hit->inferior, arguments, NULL),
                    *command = g_strconcat("printf ", own, NULL), *quoted = rk_mi_quote(command);
    return rk_gdb_send(hit->inferior->instance->gdb, batch, NULL,
                       "-interpreter-exec --thread %d --frame 0 console %s", hit->thread, quoted);
}

static void log_hit(const Hit *hit, const RkBreakpointUse *use)
{
    Trace trace = {hit->inferior,
                   {use->spec.number, use->n_hits},
                   g_strdupv(use->spec.expressions),
                   rk_mi_batch_new(),
                   use->spec.kind == RK_BREAKPOINT_DPRINTF};
    for (size_t i = 0; trace.expressions && trace.expressions[i]; i++) {
        (trace.is_formatted ? format_values : evaluate)(hit, trace.values, trace.expressions[i]);
    }
    g_array_append_val(hit->hits->traces, trace);
}

// Counts a hit of @use, which may be gone afterwards. Returns whether it stops the rank, and then
// replaces @stop. Sets *@is_traced if its values are to be logged.
static bool count_hit(RkInferior *inferior, RkRankBreakpoint *use, bool is_out_of_scope,
                      bool *is_traced, RkStop *stop)
{
    use->n_hits++;
    if (!is_out_of_scope && use->n_to_ignore > 0) {
        use->n_to_ignore--;
        return false;
    }
    if (rk_breakpoint_kind_is_tracepoint(use->spec.kind)) {
        *is_traced = true;
        return false;
    }
    rk_schema_clear(&rk_stop_schema, stop);
    *stop = (RkStop){use->spec.number == RK_START_BREAKPOINT ? RK_STOP_START
                     : use->spec.kind == RK_BREAKPOINT_BREAK ? RK_STOP_BREAKPOINT
                     : use->spec.kind == RK_BREAKPOINT_CATCH ? RK_STOP_CATCHPOINT
                     : is_out_of_scope                       ? RK_STOP_WATCHPOINT_SCOPE
                                                             : RK_STOP_WATCHPOINT,
                     use->spec.number};
    if (is_out_of_scope || use->spec.is_temporary) {
        rk_breakpoint_remove(inferior, use->spec.number);
    }
    return true;
}

RkHitOutcome rk_hits_decide(RkHits *hits, RkInferior *inferior, int thread, RkStopEvent *event,
                            RkStop *stop)
{
    Hit hit = {hits, inferior, thread, event};
    const json_t *outcomes =
        event->condition_results ? g_hash_table_lookup(event->condition_results, OUTCOMES) : NULL;
    if (!outcomes && test_conditions(&hit)) {
        return RK_HIT_TESTING;
    }
    bool stops = false;
    for (size_t i = inferior->breakpoints->len; i-- > 0;) {
        RkRankBreakpoint *use = &g_array_index(inferior->breakpoints, RkRankBreakpoint, i);
        const json_t *outcome = own_condition(inferior, use)
                                    ? json_object_get(outcomes, own_condition(inferior, use))
                                    : NULL;
        if (!is_hit(&hit, use)) {
            continue;
        }
        use->n_reached++;
        bool is_traced = false;
        if (!json_is_false(outcome) &&
            count_hit(inferior, use, event->kind == RK_EVENT_WATCHPOINT_SCOPE, &is_traced, stop)) {
            stops = true;
            stop->condition_error = g_strdup(json_string_value(outcome));
        }
        if (is_traced) {
            log_hit(&hit, use);
        }
    }
    if (stops && !stop->condition_error) {
        stop->old_value = g_strdup(event->old_value);
        stop->value = g_strdup(event->value);
    }
    return stops ? RK_HIT_STOPS : RK_HIT_PASSES;
}

bool rk_hits_take_python(RkInferior *inferior, const json_t *record, RkStop *stop)
{
    RkRankBreakpoint *use =
        rk_breakpoint_find(inferior, g_ascii_strtoull(rk_python_field(record, 1), NULL, 10));
    const char *problem = rk_python_field(record, 2);
    bool is_traced = false, stops = use && count_hit(inferior, use, false, &is_traced, stop);
    if (is_traced) {
        rk_inferior_answer(inferior, inferior->pool->log, false, "Trace %u, hit %u%s%s",
                           use->spec.number, use->n_hits, *rk_python_field(record, 3) ? ": " : "",
                           rk_python_field(record, 3));
    }
    if (stops && *problem) {
        stop->condition_error = g_strdup(problem);
    }
    return stops;
}

static void note_outcome(const Test *test)
{
    const RkMiCall *call = test->call;
    json_object_set_new(
        test->outcomes, test->condition,
        call->error ? json_string(call->error)
                    : json_boolean(!rk_mi_value_is_true(rk_mi_text(call->result, "value"))));
    json_decref(test->outcomes);
}

static void tell_trace(const Trace *trace, RkAnswers *log)
{
    rk_mi_batch_await(trace->values);
    RkTraceHit hit = trace->hit;
    for (size_t i = 0; i < trace->values->len; i++) {
        const RkMiCall *call = trace->values->pdata[i];
        if (trace->is_formatted) {
            hit.output = g_strdup(call->error ? call->error : call->console->str);
            continue;
        }
        *(RkTracedValue *)rk_schema_list_add(&rk_traced_value_schema, &hit.values) =
            (RkTracedValue){g_strdup(trace->expressions[i]),
                            g_strdup(rk_mi_text(call->result, "value")), g_strdup(call->error)};
    }
    rk_inferior_reply(trace->inferior, log, &rk_trace_hit_schema, &hit);
    rk_schema_clear(&rk_trace_hit_schema, &hit);
    g_strfreev(trace->expressions);
    g_ptr_array_unref(trace->values);
}

void rk_hits_finish(RkHits *hits)
{
    rk_mi_batch_await(hits->calls);
    RK_FOREACH_VALUE (const Test, test, hits->tests) {
        note_outcome(test);
    }
    RK_FOREACH_VALUE (const Trace, trace, hits->traces) {
        tell_trace(trace, trace->inferior->pool->log);
    }
    g_ptr_array_unref(hits->calls);
    g_array_unref(hits->tests);
    g_array_unref(hits->traces);
    g_free(hits);
}
