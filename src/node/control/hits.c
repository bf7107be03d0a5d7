#include "node/control/hits.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/breakpoint_locations.h"
#include "node/control/breakpoints.h"
#include "node/gdb/convenience.h"
#include "node/gdb/libraries.h"

// Our own key in the event of a hit. It maps each condition to true, false or gdb's error.
#define OUTCOMES "rankle-conditions"

typedef struct {
    RkInferior *inferior;
    int thread;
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
    RkStopRound *pass;
    RkInferior *inferior;
    int thread;
    const json_t *event;
} Hit;

RkHits *rk_hits_new(void)
{
    RkHits hits = {rk_mi_batch_new(), g_array_new(false, false, sizeof(Test)),
                   g_array_new(false, false, sizeof(Trace))};
    return g_memdup2(&hits, sizeof hits);
}

// Returns the number in gdb of the breakpoint that @event tells of, or 0.
static int find_breakpoint(const json_t *event)
{
    uint64_t number = rk_mi_number(event, "bkptno") + rk_mi_number(event, "wpnum");
    for (const char *const *key = (const char *[]){"wpt", "hw-rwpt", "hw-awpt", NULL}; *key;
         key++) {
        number += rk_mi_number(json_object_get(event, *key), "number");
    }
    return (int)number;
}

bool rk_event_is_hit(const json_t *event)
{
    return find_breakpoint(event) != 0;
}

// gdb names only the first of several breakpoints at one address.
static bool is_hit(const Hit *hit, const RkBreakpointUse *use)
{
    bool is_named = use->backend_number == find_breakpoint(hit->event);
    if (use->is_disabled || !use->backend_number ||
        !rk_text_matches(rk_mi_text(hit->event, "reason"), "breakpoint-hit")) {
        return is_named && !use->is_disabled;
    }
    uint64_t address = rk_mi_number(json_object_get(hit->event, "frame"), "addr");
    // Rankle's own MPI_Send stands before MPI's, and a breakpoint by that name would be hit twice.
    const RkLibrary *library = rk_library_at(hit->inferior, address);
    if (library && rk_library_is_preload(library)) {
        return false;
    }
    // The same goes for the stub through which a library without debug information is called.
    const char *function = rk_mi_text(json_object_get(hit->event, "frame"), "func"),
               *asked = use->spec.location;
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
    RkHits *hits = hit->pass->hits;
    g_autoptr(json_t) outcomes = json_object();
    size_t n_before = hits->tests->len;
    RK_FOREACH_VALUE (const RkBreakpointUse, use, hit->inferior->breakpoints) {
        if (own_condition(hit->inferior, use) && is_hit(hit, use)) {
            g_autofree char *negated = rk_mi_negate(own_condition(hit->inferior, use));
            Test test = {hit->inferior, hit->thread, json_incref(outcomes),
                         own_condition(hit->inferior, use), evaluate(hit, hits->calls, negated)};
            g_array_append_val(hits->tests, test);
        }
    }
    if (hits->tests->len == n_before) {
        return false;
    }
    RkGdbThread *thread = rk_inferior_find_thread(hit->inferior, hit->thread);
    thread->stop = json_copy((json_t *)hit->event);
    thread->is_testing = true;
    json_object_set(thread->stop, OUTCOMES, outcomes);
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
    g_array_append_val(hit->pass->hits->traces, trace);
}

static char *describe_values(const json_t *event)
{
    const json_t *value = json_object_get(event, "value");
    const char *old = rk_mi_text(value, "old"), *now = rk_mi_text(value, old ? "new" : "value");
    now = now ? now : rk_mi_text(value, "new");
    return old   ? g_strdup_printf("Old value = %s\nNew value = %s", old, now)
           : now ? g_strdup_printf("Value = %s", now)
                 : NULL;
}

char *rk_hits_count(RkInferior *inferior, RkBreakpointUse *use, bool is_out_of_scope,
                    bool *is_traced)
{
    use->n_hits++;
    if (!is_out_of_scope && use->n_to_ignore > 0) {
        use->n_to_ignore--;
        return NULL;
    }
    if (rk_breakpoint_kind_is_tracepoint(use->spec.kind)) {
        *is_traced = true;
        return NULL;
    }
    const char *title = use->spec.kind == RK_BREAKPOINT_BREAK   ? "Breakpoint"
                        : use->spec.kind == RK_BREAKPOINT_CATCH ? "Catchpoint"
                                                                : "Watchpoint";
    char *reason = use->spec.number == RK_START_BREAKPOINT
                       ? g_strdup("At the start")
                       : g_strdup_printf("%s %u%s", title, use->spec.number,
                                         is_out_of_scope ? " is out of scope, and deleted" : "");
    inferior->hit = use->spec.number == RK_START_BREAKPOINT ? 0 : use->spec.number;
    if (is_out_of_scope || use->spec.is_temporary) {
        rk_breakpoint_retire(inferior, use);
    }
    return reason;
}

void rk_hits_take(RkStopRound *pass, RkInferior *inferior, int thread, const json_t *event)
{
    Hit hit = {pass, inferior, thread, event};
    const json_t *outcomes = json_object_get(event, OUTCOMES);
    if (!outcomes && test_conditions(&hit)) {
        return;
    }
    char *reason = NULL;
    const char *problem = NULL;
    for (size_t i = inferior->breakpoints->len; i-- > 0;) {
        RkBreakpointUse *use = &g_array_index(inferior->breakpoints, RkBreakpointUse, i);
        const json_t *outcome = own_condition(inferior, use)
                                    ? json_object_get(outcomes, own_condition(inferior, use))
                                    : NULL;
        if (!is_hit(&hit, use)) {
            continue;
        }
        use->n_reached++;
        bool is_traced = false;
        char *own =
            json_is_false(outcome)
                ? NULL
                : rk_hits_count(inferior, use, rk_mi_text(event, "wpnum") != NULL, &is_traced);
        if (is_traced) {
            log_hit(&hit, use);
        }
        if (own) {
            g_free(reason);
            reason = own;
            problem = json_string_value(outcome);
        }
    }
    if (reason) {
        rk_stop_round_stop(pass, inferior, thread, rk_event_users_frame(inferior, event), reason,
                           problem ? g_strdup_printf("Its condition cannot be tested: %s", problem)
                                   : describe_values(event));
    } else {
        rk_stop_round_ignore(pass, inferior, thread, event);
    }
}

static void note_outcome(const Test *test)
{
    const RkMiCall *call = test->call;
    json_object_set_new(
        test->outcomes, test->condition,
        call->error ? json_string(call->error)
                    : json_boolean(!rk_mi_value_is_true(rk_mi_text(call->result, "value"))));
    json_decref(test->outcomes);
    RkGdbThread *thread = rk_inferior_find_thread(test->inferior, test->thread);
    if (thread) {
        thread->is_testing = false;
    }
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

void rk_hits_finish(RkStopRound *pass)
{
    g_autofree RkHits *hits = g_steal_pointer(&pass->hits);
    rk_mi_batch_await(hits->calls);
    RK_FOREACH_VALUE (const Test, test, hits->tests) {
        note_outcome(test);
    }
    RK_FOREACH_VALUE (const Trace, trace, hits->traces) {
        tell_trace(trace, pass->pool->log);
    }
    g_ptr_array_unref(hits->calls);
    g_array_unref(hits->tests);
    g_array_unref(hits->traces);
}
