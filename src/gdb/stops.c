#include "gdb/stops.h"

#include "base/scoped.h"
#include "base/text.h"
#include "gdb/breakpoints.h"
#include "gdb/inspect.h"
#include "gdb/libraries.h"
#include "gdb/motion.h"
#include "gdb/places.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>

// Our own key in the event of a hit: null while its condition is being tested, then true, false or
// gdb's error.
#define CONDITION "rankle-condition"

// A rank that has stopped, and has yet to be told of.
typedef struct {
    RkInferior *inferior;
    char *reason; // Comes before the place.
    char *remark; // Comes after it, or is NULL.
} Stop;

// One hit of a tracepoint.
typedef struct {
    RkInferior *inferior;
    char *title;
    const json_t *expressions;
    RkMiBatch *values;
} Trace;

typedef struct {
    RkCrew *crew;
    GArray *stops, *traces;
    RkMiBatch *tests;    // Of conditions. Each one's owner is the event, which it holds.
    GPtrArray *unplaced; // Those inferiors of @stops whose innermost frame is not the user's.
} Pass;

static void stop_clear(gpointer stop)
{
    g_free(((Stop *)stop)->reason);
    g_free(((Stop *)stop)->remark);
}

static void trace_clear(gpointer trace)
{
    g_free(((Trace *)trace)->title);
    g_ptr_array_unref(((Trace *)trace)->values);
}

// Takes @reason and @remark. With no @frame, or if that is no good, it is looked for later.
static void stop_rank(Pass *pass, RkInferior *inferior, int thread, const json_t *frame,
                      char *reason, char *remark)
{
    inferior->state = RK_STOPPED;
    inferior->thread = thread;
    inferior->frame = 0;
    inferior->motion = inferior->halt = NULL;
    inferior->needs_resuming = false;
    if (rk_inferior_has_running_thread(inferior)) {
        rk_gdb_send(inferior->group->gdb, NULL, NULL, "-exec-interrupt --thread-group i%d",
                    inferior->number);
    }
    rk_libraries_read_users(pass->crew, inferior);
    if (frame) {
        rk_place_select(pass->crew, inferior, frame);
    } else {
        g_ptr_array_add(pass->unplaced, inferior);
    }
    Stop stop = {inferior, reason, remark};
    g_array_append_val(pass->stops, stop);
}

static const json_t *users_frame(const RkInferior *inferior, const json_t *event)
{
    const json_t *frame = json_object_get(event, "frame");
    return rk_frame_of_gdb_is_users(inferior, frame) ? frame : NULL;
}

static void pass_over(Pass *pass, RkInferior *inferior, int thread, const json_t *event)
{
    if (inferior->halt) {
        // The first thread says the most about a rank, unless the user has been stepping another.
        const RkGdbThread *first = &g_array_index(inferior->threads, RkGdbThread, 0);
        const RkGdbThread *stepping =
            inferior->motion ? rk_inferior_find_thread(inferior, inferior->thread) : NULL;
        const RkGdbThread *shown = stepping ? stepping : first;
        if (!shown->is_running) {
            stop_rank(pass, inferior, shown->id, NULL, g_strdup(inferior->halt), NULL);
        }
    } else if (thread != inferior->thread || !inferior->motion) {
        rk_motion_carry_on(inferior, thread);
    } else if (!rk_motion_recover(inferior) &&
               !rk_motion_repeat(pass->crew, inferior, json_object_get(event, "frame"))) {
        stop_rank(pass, inferior, thread, users_frame(inferior, event), NULL, NULL);
    }
}

static void log_hit(Pass *pass, RkInferior *inferior, int thread, const RkBreakpointUse *use,
                    const json_t *expressions)
{
    Trace trace = {inferior, g_strdup_printf("Trace %u, hit %u", use->number, use->n_hits),
                   expressions, rk_mi_batch_new()};
    for (size_t i = 0; i < json_array_size(expressions); i++) {
        g_autofree char *quoted = rk_mi_quote(json_string_value(json_array_get(expressions, i)));
        rk_gdb_send(inferior->group->gdb, trace.values, NULL,
                    "-data-evaluate-expression --thread %d --frame 0 %s", thread, quoted);
    }
    g_array_append_val(pass->traces, trace);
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

// Rankle's own MPI_Send stands before MPI's, and a breakpoint by that name would be hit twice.
static bool is_in_preload(const RkInferior *inferior, const json_t *event)
{
    const RkLibrary *library =
        rk_library_at(inferior, rk_mi_number(json_object_get(event, "frame"), "addr"));
    return library && g_str_has_prefix(rk_text_basename(library->path), "librankle-preload.");
}

// The event goes back to its thread, and is taken again in the next pass.
static void test_condition(Pass *pass, RkInferior *inferior, int thread, const json_t *hit,
                           const char *condition)
{
    json_t *event = rk_inferior_find_thread(inferior, thread)->stop = json_copy((json_t *)hit);
    json_object_set_new(event, CONDITION, json_null());
    g_autofree char *negated = rk_mi_negate(condition), *quoted = rk_mi_quote(negated);
    rk_gdb_send(inferior->group->gdb, pass->tests, json_incref(event),
                "-data-evaluate-expression --thread %d --frame 0 %s", thread, quoted);
}

static void take_hit(Pass *pass, RkInferior *inferior, int thread, const json_t *event)
{
    RkBreakpointUse *use = rk_breakpoint_find_use(inferior, find_breakpoint(event));
    const json_t *test = json_object_get(event, CONDITION);
    if (!use || use->is_disabled || json_is_false(test) ||
        (rk_mi_text(event, "bkptno") && is_in_preload(inferior, event))) {
        pass_over(pass, inferior, thread, event);
        return;
    }
    if (use->condition && !test) {
        test_condition(pass, inferior, thread, event, use->condition);
        return;
    }
    const json_t *description =
        g_hash_table_lookup(pass->crew->breakpoints, GUINT_TO_POINTER(use->number));
    const json_t *expressions = json_object_get(description, "trace");
    bool is_out_of_scope = rk_mi_text(event, "wpnum") != NULL;
    use->n_hits++;
    if (!is_out_of_scope && (use->n_to_ignore > 0 || expressions)) {
        if (use->n_to_ignore > 0) {
            use->n_to_ignore--;
        } else {
            log_hit(pass, inferior, thread, use, expressions);
        }
        pass_over(pass, inferior, thread, event);
        return;
    }
    const char *kind = rk_mi_text(description, "kind");
    const char *title = rk_text_matches(kind, "break")   ? "Breakpoint"
                        : rk_text_matches(kind, "catch") ? "Catchpoint"
                                                         : "Watchpoint";
    char *reason = use->number == RK_START_BREAKPOINT
                       ? g_strdup("At the start")
                       : g_strdup_printf("%s %u%s", title, use->number,
                                         is_out_of_scope ? " is out of scope, and deleted" : "");
    if (is_out_of_scope || json_is_true(json_object_get(description, "temporary"))) {
        rk_breakpoint_retire(inferior, use);
    }
    stop_rank(pass, inferior, thread, users_frame(inferior, event), reason,
              json_is_string(test)
                  ? g_strdup_printf("Its condition cannot be tested: %s", json_string_value(test))
                  : describe_values(event));
}

static void take_end_of_step(Pass *pass, RkInferior *inferior, int thread, const json_t *event)
{
    const json_t *frame = json_object_get(event, "frame");
    const RkLibrary *library = rk_library_at(inferior, rk_mi_number(frame, "addr"));
    // Without a callee's symbols, gdb may not notice that it has stepped into one.
    bool is_astray = library && !library->has_symbols;
    if (inferior->motion && thread == inferior->thread && (inferior->is_returning || is_astray) &&
        !inferior->halt) {
        pass_over(pass, inferior, thread, event);
        return;
    }
    if (thread == inferior->thread && rk_motion_repeat(pass->crew, inferior, frame)) {
        return;
    }
    const char *value = inferior->is_returning ? NULL : rk_mi_text(event, "return-value");
    stop_rank(pass, inferior, thread, is_astray ? NULL : frame, NULL,
              value ? g_strdup_printf("Value returned is %s", value) : NULL);
}

// Our own interruptions come with no signal.
static bool is_interruption(const json_t *event)
{
    return !rk_mi_text(event, "reason") ||
           rk_text_matches(rk_mi_text(event, "signal-name"), "0 SIGSTOP");
}

static void take_stop(Pass *pass, RkInferior *inferior, int thread, const json_t *event)
{
    const char *reason = rk_mi_text(event, "reason"), *signal = rk_mi_text(event, "signal-name");
    if (find_breakpoint(event)) {
        take_hit(pass, inferior, thread, event);
    } else if (is_interruption(event)) {
        pass_over(pass, inferior, thread, event);
    } else if (rk_text_matches(reason, "end-stepping-range function-finished location-reached")) {
        take_end_of_step(pass, inferior, thread, event);
    } else {
        stop_rank(pass, inferior, thread, users_frame(inferior, event),
                  signal ? g_strdup_printf("%s (%s)", signal, rk_mi_text(event, "signal-meaning"))
                         : g_strdup(reason),
                  NULL);
    }
}

static bool is_attached(const RkInferior *inferior)
{
    const RkMiCall *call = inferior->attach ? inferior->attach->pdata[0] : NULL;
    return (call && call->error) || ((!call || call->result) && inferior->threads->len > 0 &&
                                     !rk_inferior_has_running_thread(inferior));
}

static void finish_attaching(Pass *pass, RkInferior *inferior)
{
    const RkMiCall *call = inferior->attach ? inferior->attach->pdata[0] : NULL;
    if (call && call->error) {
        // A gdb that had only stalled will attach after all.
        rk_gdb_send(inferior->group->gdb, NULL, NULL,
                    "-interpreter-exec console \"detach inferiors %d\"", inferior->number);
        const char *reason = rk_obstacle_from_refusal(inferior->pid).reason;
        rk_inferior_change(inferior, RK_LOST, "gdb cannot attach: %s",
                           strstr(call->error, "not permitted") ? reason : call->error);
        return;
    }
    int first = g_array_index(inferior->threads, RkGdbThread, 0).id;
    RK_FOREACH_VALUE (RkGdbThread, thread, inferior->threads) {
        json_decref(g_steal_pointer(&thread->stop));
    }
    if (inferior->is_starting && rk_breakpoint_add_start(pass->crew, inferior)) {
        inferior->state = RK_RUNNING;
        inferior->needs_resuming = true;
    } else {
        const char *reason =
            inferior->is_starting ? "Before the start, which has no symbol" : inferior->halt;
        stop_rank(pass, inferior, rk_inspect_find_thread(inferior, inferior->first_tid, first),
                  NULL, g_strdup(reason), NULL);
    }
    // It was handed over stopped, and would fall back into that when gdb detaches.
    if (inferior->first_tid && call) {
        kill(inferior->pid, SIGCONT);
    }
    // The reply tells it that it is a rank.
    send(inferior->held_call, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    rk_close(&inferior->held_call);
}

static RkGdbThread *find_next_stop(const RkInferior *inferior)
{
    RkGdbThread *next = NULL;
    RK_FOREACH_VALUE (RkGdbThread, thread, inferior->threads) {
        if (thread->stop && !json_is_null(json_object_get(thread->stop, CONDITION)) &&
            (!next || is_interruption(next->stop))) {
            next = thread;
        }
    }
    return next;
}

static bool is_due_to_resume(const RkInferior *inferior)
{
    return inferior->state == RK_RUNNING && inferior->needs_resuming && !inferior->halt &&
           g_get_monotonic_time() >= inferior->resume_at_us;
}

static void settle_inferior(Pass *pass, RkInferior *inferior)
{
    if (inferior->state == RK_ATTACHING && is_attached(inferior)) {
        finish_attaching(pass, inferior);
        rk_libraries_end_attaching(inferior->group);
    }
    // As many as there are threads now, so that a busy tracepoint leaves time for the front end.
    for (size_t left = inferior->threads->len; left > 0 && inferior->state == RK_RUNNING; left--) {
        RkGdbThread *thread = find_next_stop(inferior);
        g_autoptr(json_t) event = thread ? g_steal_pointer(&thread->stop) : NULL;
        if (!event) {
            break;
        }
        take_stop(pass, inferior, thread->id, event);
    }
    bool resumes = is_due_to_resume(inferior);
    RK_FOREACH_VALUE (RkGdbThread, thread, inferior->threads) {
        if (inferior->state == RK_STOPPED && is_interruption(thread->stop)) {
            json_decref(g_steal_pointer(&thread->stop));
        } else if (resumes && !thread->is_running && !thread->stop) {
            rk_motion_carry_on(inferior, thread->id);
        }
    }
    inferior->needs_resuming &= !resumes && inferior->state == RK_RUNNING && !inferior->halt;
}

static void tell_stops(const Pass *pass)
{
    g_autoptr(GPtrArray) callees = rk_places_choose(pass->crew, pass->unplaced);
    RK_FOREACH_VALUE (const Stop, stop, pass->stops) {
        guint index;
        const char *callee =
            g_ptr_array_find(pass->unplaced, stop->inferior, &index) ? callees->pdata[index] : NULL;
        g_autofree char *place = rk_place_describe(stop->inferior);
        g_autoptr(GString) text = g_string_new(stop->reason);
        if (callee) {
            g_string_append_printf(text, "%s %s, called by ", stop->reason ? " in" : "In", callee);
        } else if (stop->reason) {
            g_string_append(text, ", ");
        }
        g_string_append_printf(text, "%s%s%s", place, stop->remark ? "\n" : "",
                               stop->remark ? stop->remark : "");
        if (stop->inferior->state == RK_STOPPED) {
            rk_inferior_change(stop->inferior, RK_STOPPED, "%s", text->str);
        }
    }
}

static void tell_traces(const Pass *pass)
{
    RK_FOREACH_VALUE (const Trace, trace, pass->traces) {
        rk_mi_batch_await(trace->values);
        g_autoptr(GString) text = g_string_new(trace->title);
        for (size_t i = 0; i < trace->values->len; i++) {
            const RkMiCall *call = trace->values->pdata[i];
            g_string_append_printf(text, call->error ? "%s %s: %s" : "%s %s = %s", i ? "," : ":",
                                   json_string_value(json_array_get(trace->expressions, i)),
                                   call->error ? call->error : rk_mi_text(call->result, "value"));
        }
        rk_inferior_answer(trace->inferior, pass->crew->log, false, "%s", text->str);
    }
}

static void note_tests(const Pass *pass)
{
    rk_mi_batch_await(pass->tests);
    RK_FOREACH (const RkMiCall, call, pass->tests) {
        g_autoptr(json_t) event = call->owner;
        json_object_set_new(
            event, CONDITION,
            call->error ? json_string(call->error)
                        : json_boolean(!rk_mi_value_is_true(rk_mi_text(call->result, "value"))));
    }
}

void rk_crew_settle(RkCrew *crew)
{
    g_autoptr(GArray) stops = g_array_new(false, false, sizeof(Stop)),
                      traces = g_array_new(false, false, sizeof(Trace));
    g_array_set_clear_func(stops, stop_clear);
    g_array_set_clear_func(traces, trace_clear);
    g_autoptr(GPtrArray) unplaced = g_ptr_array_new();
    g_autoptr(RkMiBatch) tests = rk_mi_batch_new();
    Pass pass = {crew, stops, traces, tests, unplaced};
    RK_FOREACH (RkInferior, inferior, crew->inferiors) {
        settle_inferior(&pass, inferior);
    }
    note_tests(&pass);
    tell_traces(&pass);
    tell_stops(&pass);
}

int64_t rk_crew_settle_at_us(const RkCrew *crew)
{
    int64_t at_us = INT64_MAX;
    RK_FOREACH (const RkInferior, inferior, crew->inferiors) {
        if (inferior->news || (inferior->state == RK_RUNNING && find_next_stop(inferior)) ||
            (inferior->state == RK_ATTACHING && is_attached(inferior))) {
            return 0;
        }
        at_us = inferior->needs_resuming ? MIN(at_us, inferior->resume_at_us) : at_us;
    }
    return at_us;
}
