#include "node/control/hits.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/contents.h"
#include "node/backend/libraries.h"
#include "node/backend/value_ops.h"
#include "node/control/breakpoint_locations.h"
#include "node/control/breakpoint_threads.h"
#include "node/control/filter_block.h"
#include "node/control/filters.h"
#include "node/control/float_catch.h"
#include "node/control/patch_set.h"
#include "node/control/pretests.h"
#include "node/control/python_link.h"

#include <string.h>

// The fields of a "hit" record of Python's hook. The last four repeat for each traced expression.
enum {
    RECORD_NUMBER = 1,
    RECORD_CONDITION_ERROR,
    RECORD_EXPRESSION,
    RECORD_VALUE,
    RECORD_CONTENTS,
    RECORD_ERROR,
    FIELDS_PER_EXPRESSION = RECORD_ERROR - RECORD_CONDITION_ERROR,
};

// A condition that has been sent to the debugger.
typedef struct {
    const RkInferior *inferior;
    uint32_t number;
    RkEvaluation *evaluation;
    // The event's condition_results, from a breakpoint's number to its RkEvaluationResult. This is
    // a reference, since the event is freed if its thread ends during the wait.
    GHashTable *results;
} ConditionTest;

struct RkHits {
    GArray *tests;
};

// One thread's stop at a breakpoint of the debugger's.
typedef struct {
    RkHits *hits;
    RkInferior *inferior;
    int thread;
    RkStopEvent *event;
    bool has_error; // The debugger could not evaluate one of its expressions.
} Hit;

typedef enum {
    EFFECT_IGNORED,
    EFFECT_TRACED,
    EFFECT_STOPS,
} Effect;

RkHits *rk_hits_new(void)
{
    RkHits hits = {g_array_new(false, false, sizeof(ConditionTest))};
    return g_memdup2(&hits, sizeof hits);
}

// A breakpoint by a function's name is also in code that only passes the call on, and would be hit
// twice: in Rankle's own wrapper of MPI_Send, or in the PLT stub for a library's function.
static bool is_in_wrapper(const Hit *hit, const RkRankBreakpoint *breakpoint)
{
    const RkLibrary *library = rk_library_at(hit->inferior, hit->event->frame.address);
    const char *function = hit->event->frame.signature, *location = breakpoint->spec.location;
    return (library && rk_library_is_preload(library)) ||
           (function && location && g_str_has_suffix(function, "@plt") && !strpbrk(location, "@*"));
}

static bool has_location_at(const RkInferior *inferior, const RkRankBreakpoint *breakpoint,
                            uint64_t address)
{
    g_autoptr(GArray) locations =
        inferior->backend->breakpoint->list_locations(inferior, breakpoint->backend_number);
    RK_FOREACH_VALUE (const RkBackendLocation, location, locations) {
        if (location->address == address) {
            return true;
        }
    }
    return false;
}

static bool is_hit(const Hit *hit, const RkRankBreakpoint *breakpoint)
{
    if (breakpoint->is_disabled || !breakpoint->backend_number) {
        return false;
    }
    if (breakpoint->backend_number == RK_FLOAT_CATCHPOINT) {
        return rk_float_catch_is_hit(&breakpoint->spec, hit->event);
    }
    if (rk_breakpoint_kind_is_watchpoint(breakpoint->spec.kind)) {
        return breakpoint->backend_number == hit->event->watchpoint;
    }
    bool is_named = breakpoint->backend_number == hit->event->breakpoint;
    bool is_at_address = hit->event->kind == RK_EVENT_BREAKPOINT ||
                         (hit->event->watchpoint && hit->event->breakpoint);
    if (!is_at_address) {
        return is_named;
    }
    if (is_in_wrapper(hit, breakpoint)) {
        return false;
    }
    uint64_t address = hit->event->frame.address;
    const RkCorrectedLocation *correction =
        rk_corrected_location_find(hit->inferior, breakpoint->spec.number, address);
    // gdb names only the first of several breakpoints at one address.
    return correction ? correction->backend_number != 0
                      : is_named || has_location_at(hit->inferior, breakpoint, address);
}

// Has the breakpoints tested in their line's frame, if the hit is in a call inlined into that.
static void choose_level(const Hit *hit)
{
    RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(hit->inferior)) {
        const RkCorrectedLocation *correction = rk_corrected_location_find(
            hit->inferior, breakpoint->spec.number, hit->event->frame.address);
        if (correction && !breakpoint->is_disabled && hit->event->kind == RK_EVENT_BREAKPOINT) {
            hit->event->level = MAX(hit->event->level, correction->level);
        }
    }
}

static void result_free(gpointer data)
{
    RkEvaluationResult *result = data;
    g_free(result->text);
    g_free(result->error);
    g_free(result);
}

// Returns whether there was any condition to test.
static bool begin_condition_tests(const Hit *hit)
{
    RkInferior *inferior = hit->inferior;
    const RkBreakpointOps *ops = inferior->backend->breakpoint;
    GHashTable **results = &hit->event->condition_results;
    RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
        const RkBreakpointSpec *spec = &breakpoint->spec;
        bool is_tested = breakpoint->backend_number != RK_FLOAT_CATCHPOINT &&
                         ops->tests_condition(inferior, spec->kind);
        if (!spec->condition || is_tested || !is_hit(hit, breakpoint) ||
            !rk_breakpoint_is_for_thread(inferior, hit->thread, spec)) {
            continue;
        }
        *results = *results ? *results : g_hash_table_new_full(NULL, NULL, NULL, result_free);
        ConditionTest test = {inferior, spec->number,
                              ops->begin_evaluation(inferior, hit->thread, hit->event->level,
                                                    RK_EVALUATE_CONDITION, spec->condition),
                              g_hash_table_ref(*results)};
        g_array_append_val(hit->hits->tests, test);
    }
    return *results != NULL;
}

static void finish_condition_test(const ConditionTest *test)
{
    RkEvaluationResult result =
        test->inferior->backend->breakpoint->finish_evaluation(test->evaluation);
    g_hash_table_insert(test->results, GUINT_TO_POINTER(test->number),
                        g_memdup2(&result, sizeof result));
    g_hash_table_unref(test->results);
}

static RkTracedValue *add_traced_value(RkTraceHit *hit, const char *expression)
{
    RkTracedValue *traced = rk_schema_list_add(&rk_traced_value_schema, &hit->values);
    traced->expression = g_strdup(expression);
    return traced;
}

// Frees what @hit owns.
static void log_trace(const RkInferior *inferior, RkTraceHit *hit)
{
    rk_inferior_reply(inferior, inferior->pool->log, &rk_trace_hit_schema, hit);
    rk_schema_clear(&rk_trace_hit_schema, hit);
}

// This waits for each value, since the thread is resumed next, and an expression may call a
// function.
static void trace(Hit *hit, const RkRankBreakpoint *breakpoint)
{
    const RkBreakpointOps *ops = hit->inferior->backend->breakpoint;
    bool is_printf = breakpoint->spec.kind == RK_BREAKPOINT_DPRINTF;
    RkTraceHit traced = {breakpoint->spec.number, breakpoint->n_hits};
    for (char **text = breakpoint->spec.expressions; text && *text; text++) {
        RkEvaluationResult result = ops->finish_evaluation(
            ops->begin_evaluation(hit->inferior, hit->thread,
                                  hit->event->kind == RK_EVENT_BREAKPOINT ? hit->event->level : 0,
                                  is_printf ? RK_EVALUATE_PRINTF : RK_EVALUATE_VALUE, *text));
        hit->has_error |= result.error != NULL;
        if (is_printf) {
            g_free(traced.output);
            traced.output = result.error ? result.error : result.text;
        } else {
            RkTracedValue *value = add_traced_value(&traced, *text);
            value->value = result.text;
            value->error = result.error;
            value->content = result.content;
        }
    }
    log_trace(hit->inferior, &traced);
}

// The end of a watchpoint's scope is never ignored, since the watchpoint goes with it.
static Effect count_hit(RkRankBreakpoint *breakpoint, bool is_out_of_scope)
{
    if (rk_rank_breakpoint_ignores_hit(breakpoint) && !is_out_of_scope) {
        return EFFECT_IGNORED;
    }
    return rk_breakpoint_kind_is_tracepoint(breakpoint->spec.kind) ? EFFECT_TRACED : EFFECT_STOPS;
}

// Makes @breakpoint the reason of @stop, in place of any other. Removes it if it is used up.
static void stop_at(RkInferior *inferior, const RkRankBreakpoint *breakpoint, bool is_out_of_scope,
                    const char *condition_error, RkStop *stop)
{
    const RkBreakpointSpec *spec = &breakpoint->spec;
    RkRankSet *others = g_steal_pointer(&stop->other_breakpoints);
    if (stop->breakpoint) {
        others = others ? others : rk_rank_set_new();
        rk_rank_set_add(others, stop->breakpoint);
    }
    rk_schema_clear(&rk_stop_schema, stop);
    *stop = (RkStop){.reason = spec->number == RK_START_BREAKPOINT ? RK_STOP_START
                               : spec->kind == RK_BREAKPOINT_BREAK ? RK_STOP_BREAKPOINT
                               : spec->kind == RK_BREAKPOINT_CATCH ? RK_STOP_CATCHPOINT
                               : is_out_of_scope                   ? RK_STOP_WATCHPOINT_SCOPE
                                                                   : RK_STOP_WATCHPOINT,
                     .breakpoint = spec->number,
                     .other_breakpoints = others,
                     .condition_error = g_strdup(condition_error)};
    if (is_out_of_scope || spec->is_temporary) {
        rk_breakpoint_remove(inferior, spec->number);
    }
}

// gdb disables such a place, as in another overload or in what is left of an inlined call.
static bool is_condition_out_of_scope(const Hit *hit, RkRankBreakpoint *breakpoint,
                                      const RkEvaluationResult *condition)
{
    RkInferior *inferior = hit->inferior;
    uint64_t address = hit->event->frame.address;
    if (!condition->lacks_name || !rk_filter_could_serve(inferior, breakpoint) ||
        (!breakpoint->out_of_scope_at &&
         !rk_filter_has_names_elsewhere(inferior, breakpoint, address))) {
        return false;
    }
    if (!breakpoint->out_of_scope_at) {
        rk_inferior_reply(
            inferior, inferior->pool->log, &rk_run_notice_schema,
            &(RkRunNotice){RK_RUN_NOTICE_OUT_OF_SCOPE, rk_text_intern(breakpoint->spec.condition)});
    }
    breakpoint->out_of_scope_at = address;
    return true;
}

// Returns whether @breakpoint stops the rank. As in gdb, a condition that fails counts as true.
static bool take_hit(Hit *hit, RkRankBreakpoint *breakpoint, RkStop *stop)
{
    GHashTable *results = hit->event->condition_results;
    RkEvaluationResult *condition =
        results ? g_hash_table_lookup(results, GUINT_TO_POINTER(breakpoint->spec.number)) : NULL;
    breakpoint->n_reached++;
    if (condition && is_condition_out_of_scope(hit, breakpoint, condition)) {
        g_clear_pointer(&condition->error, g_free);
    }
    hit->has_error |= condition && condition->error;
    bool is_out_of_scope = hit->event->kind == RK_EVENT_WATCHPOINT_SCOPE &&
                           rk_breakpoint_kind_is_watchpoint(breakpoint->spec.kind);
    // A condition has been tested only if the thread is one of the breakpoint's.
    bool passes =
        condition ? !condition->is_true && !condition->error
                  : !is_out_of_scope &&
                        !rk_breakpoint_is_for_thread(hit->inferior, hit->thread, &breakpoint->spec);
    if (passes) {
        breakpoint->n_trapped++;
        return false;
    }
    Effect effect = count_hit(breakpoint, is_out_of_scope);
    breakpoint->n_trapped += effect != EFFECT_STOPS;
    if (effect == EFFECT_TRACED) {
        trace(hit, breakpoint);
    } else if (effect == EFFECT_STOPS) {
        stop_at(hit->inferior, breakpoint, is_out_of_scope, condition ? condition->error : NULL,
                stop);
    }
    return effect == EFFECT_STOPS;
}

static void take_watched_values(const Hit *hit, const char *expression, RkStop *stop)
{
    const RkValueOps *ops = hit->inferior->backend->value;
    stop->old_value = g_strdup(hit->event->old_value);
    stop->value = g_strdup(hit->event->value);
    stop->old_content =
        ops->read_watched_content(hit->inferior, hit->thread, NULL, &stop->old_value);
    stop->content = ops->read_watched_content(hit->inferior, hit->thread, expression, &stop->value);
}

RkHitOutcome rk_hits_decide(RkHits *hits, RkInferior *inferior, int thread, RkStopEvent *event,
                            RkStop *stop)
{
    Hit hit = {hits, inferior, thread, event};
    if (event->kind == RK_EVENT_BREAKPOINT && rk_filter_block_has_passed(inferior, thread)) {
        return RK_HIT_PASSES;
    }
    choose_level(&hit);
    if (!event->condition_results && begin_condition_tests(&hit)) {
        return RK_HIT_TESTING;
    }
    rk_filter_block_take_counts(inferior);
    g_autoptr(GArray) in_code = g_array_new(false, false, sizeof(uint32_t));
    g_autofree char *watched = NULL;
    bool stops = false;
    // Goes backwards because a hit may remove its breakpoint. Each stop overwrites @stop, so the
    // oldest breakpoint is reported.
    GArray *breakpoints = rk_rank_breakpoints(inferior);
    for (size_t i = breakpoints->len; i-- > 0;) {
        RkRankBreakpoint *breakpoint = &g_array_index(breakpoints, RkRankBreakpoint, i);
        if (is_hit(&hit, breakpoint)) {
            g_array_prepend_vals(in_code, &breakpoint->spec.number,
                                 rk_breakpoint_kind_is_in_code(breakpoint->spec.kind));
            if (rk_breakpoint_kind_is_watchpoint(breakpoint->spec.kind)) {
                g_free(watched);
                watched = g_strdup(breakpoint->spec.location);
            }
            stops |= take_hit(&hit, breakpoint, stop);
        }
    }
    // A filter is only for expressions that gdb has been able to evaluate in that place, and
    // in its innermost frame.
    if (!stops && in_code->len > 0 && event->kind == RK_EVENT_BREAKPOINT && !hit.has_error &&
        event->level == 0) {
        if (rk_breakpoint_threads_take_outdated(inferior, thread)) {
            rk_patch_set_clear(inferior);
        }
        rk_patch_set_offer(inferior, thread, event, in_code);
        if (in_code->len == 1 && event->condition_results) {
            rk_pretests_offer(inferior, thread, event, g_array_index(in_code, uint32_t, 0));
        }
    }
    rk_filter_block_hand_counts_back(inferior);
    if (stops && stop->reason == RK_STOP_WATCHPOINT && !stop->condition_error) {
        take_watched_values(&hit, watched, stop);
    }
    if (stops) {
        stop->float_hit = rk_schema_copy(&rk_float_hit_schema, event->float_hit);
    }
    return stops ? RK_HIT_STOPS : RK_HIT_PASSES;
}

static void log_python_trace(RkInferior *inferior, const RkRankBreakpoint *breakpoint,
                             const json_t *record)
{
    RkTraceHit hit = {breakpoint->spec.number, breakpoint->n_hits};
    if (breakpoint->spec.kind == RK_BREAKPOINT_DPRINTF) {
        const char *error = rk_python_field(record, RECORD_ERROR);
        hit.output = g_strdup(*error ? error : rk_python_field(record, RECORD_VALUE));
    }
    for (size_t at = 0; !hit.output && at + RECORD_ERROR < json_array_size(record);
         at += FIELDS_PER_EXPRESSION) {
        RkTracedValue *traced =
            add_traced_value(&hit, rk_python_field(record, at + RECORD_EXPRESSION));
        const char *error = rk_python_field(record, at + RECORD_ERROR);
        if (*error) {
            traced->error = g_strdup(error);
        } else {
            traced->value = g_strdup(rk_python_field(record, at + RECORD_VALUE));
            traced->content =
                rk_content_read(inferior, rk_python_field(record, at + RECORD_CONTENTS),
                                RK_CONTENT_TRACED, &traced->value);
        }
    }
    log_trace(inferior, &hit);
}

bool rk_hits_take_python(RkInferior *inferior, int thread, const json_t *record, RkStop *stop)
{
    RkRankBreakpoint *breakpoint = rk_breakpoint_find(
        inferior, g_ascii_strtoull(rk_python_field(record, RECORD_NUMBER), NULL, 10));
    bool counts = breakpoint && rk_breakpoint_is_for_thread(inferior, thread, &breakpoint->spec);
    if (breakpoint && !counts) {
        breakpoint->n_reached++;
    }
    Effect effect = counts ? count_hit(breakpoint, false) : EFFECT_IGNORED;
    if (effect == EFFECT_TRACED) {
        log_python_trace(inferior, breakpoint, record);
    } else if (effect == EFFECT_STOPS) {
        const char *error = rk_python_field(record, RECORD_CONDITION_ERROR);
        stop_at(inferior, breakpoint, false, *error ? error : NULL, stop);
    }
    return effect == EFFECT_STOPS;
}

void rk_hits_finish(RkHits *hits)
{
    RK_FOREACH_VALUE (const ConditionTest, test, hits->tests) {
        finish_condition_test(test);
    }
    g_array_unref(hits->tests);
    g_free(hits);
}
