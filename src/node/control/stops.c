#include "node/control/stops.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/link.h"
#include "node/control/breakpoint_diagnosis.h"
#include "node/control/breakpoints.h"
#include "node/control/hits.h"
#include "node/control/python_link.h"
#include "node/control/python_stops.h"
#include "node/control/run_control.h"
#include "node/control/smart_step.h"
#include "node/control/workers.h"
#include "node/gdb/convenience.h"
#include "node/gdb/events.h"
#include "node/gdb/frames.h"
#include "node/gdb/gpu.h"
#include "node/gdb/inspect.h"
#include "node/gdb/libraries.h"
#include "node/gdb/signal_handling.h"
#include "node/gdb/vendor.h"
#include "node/recovery/repair.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>

// A rank that has stopped, and has yet to be told of.
typedef struct {
    RkInferior *inferior;
    char *reason; // Comes before the place.
    char *remark; // Comes after it, or is NULL.
} Stop;

static void stop_clear(gpointer stop)
{
    g_free(((Stop *)stop)->reason);
    g_free(((Stop *)stop)->remark);
}

// It may have ended while gdb was being asked about it.
static void set_state(RkInferior *inferior, RkRunState state)
{
    inferior->state = inferior->state < RK_ENDED ? state : inferior->state;
}

void rk_stop_round_stop_here(RkStopRound *pass, RkInferior *inferior, int thread, char *reason,
                             char *remark)
{
    rk_smart_step_end(inferior);
    set_state(inferior, RK_STOPPED);
    inferior->thread = thread;
    inferior->motion = inferior->halt = NULL;
    inferior->needs_resuming = false;
    if (rk_inferior_has_running_thread(inferior)) {
        rk_run_control_interrupt(inferior, NULL);
    }
    rk_libraries_read_users(pass->pool, inferior);
    rk_gpu_read_focus(inferior);
    Stop stop = {inferior, reason, remark};
    g_array_append_val(pass->stops, stop);
}

void rk_stop_round_stop(RkStopRound *pass, RkInferior *inferior, int thread, const json_t *frame,
                        char *reason, char *remark)
{
    inferior->frame = 0;
    rk_stop_round_stop_here(pass, inferior, thread, reason, remark);
    if (frame) {
        rk_place_select(pass->pool, inferior, frame);
    } else {
        g_ptr_array_add(pass->unplaced, inferior);
    }
}

const json_t *rk_event_users_frame(const RkInferior *inferior, const json_t *event)
{
    const json_t *frame = json_object_get(event, "frame");
    return rk_frame_of_gdb_is_users(inferior, frame) ? frame : NULL;
}

// Takes @remark.
static void end_step(RkStopRound *pass, RkInferior *inferior, int thread, const json_t *event,
                     const json_t *frame, char *remark)
{
    bool is_own = thread == inferior->thread && inferior->motion && !inferior->halt;
    g_autofree char *kept = remark;
    if (is_own && rk_text_matches(inferior->motion, "next finish until") &&
        rk_smart_step_leave_glue(inferior, json_object_get(event, "frame"), remark)) {
        return;
    }
    if (is_own && inferior->steps_left > 0) {
        rk_place_select(pass->pool, inferior, json_object_get(event, "frame"));
    }
    if (!is_own || !rk_run_control_repeat(inferior)) {
        rk_stop_round_stop(pass, inferior, thread, frame, NULL, g_steal_pointer(&kept));
    }
}

void rk_stop_round_ignore(RkStopRound *pass, RkInferior *inferior, int thread, const json_t *event)
{
    if (inferior->halt) {
        // The first thread says the most about a rank, unless the user has been stepping another.
        const RkGdbThread *first = &g_array_index(inferior->threads, RkGdbThread, 0);
        const RkGdbThread *stepping =
            inferior->motion ? rk_inferior_find_thread(inferior, inferior->thread) : NULL;
        const RkGdbThread *shown = stepping ? stepping : first;
        if (!shown->is_running) {
            rk_stop_round_stop(pass, inferior, shown->id, NULL, g_strdup(inferior->halt), NULL);
        }
    } else if ((thread != inferior->thread && !inferior->instance->vendor) || !inferior->motion) {
        rk_run_control_carry_on(inferior, thread);
    } else if (inferior->walk) {
        rk_smart_step_go_on(pass, inferior, event);
    } else if (!rk_run_control_recover(inferior)) {
        end_step(pass, inferior, inferior->thread, event,
                 thread == inferior->thread ? rk_event_users_frame(inferior, event) : NULL, NULL);
    }
}

static void take_end_of_step(RkStopRound *pass, RkInferior *inferior, int thread,
                             const json_t *event)
{
    const json_t *frame = json_object_get(event, "frame");
    const RkLibrary *library = rk_library_at(inferior, rk_mi_number(frame, "addr"));
    // Without a callee's symbols, gdb may not notice that it has stepped into one.
    bool is_astray = library && !library->has_symbols;
    if (inferior->motion && thread == inferior->thread &&
        (inferior->is_returning || is_astray || inferior->walk) && !inferior->halt) {
        rk_stop_round_ignore(pass, inferior, thread, event);
        return;
    }
    const char *value = inferior->is_returning ? NULL : rk_mi_text(event, "return-value");
    if (value) {
        rk_history_add(inferior, rk_mi_text(event, "gdb-result-var"));
    }
    end_step(pass, inferior, thread, event, is_astray ? NULL : frame,
             value ? g_strdup_printf("Value returned is %s", value) : NULL);
}

// Our own interruptions come with no signal.
static bool is_interruption(const json_t *event)
{
    return !rk_mi_text(event, "reason") ||
           rk_text_matches(rk_mi_text(event, "signal-name"), "0 SIGSTOP " RK_INTERRUPTION_NAME);
}

static void take_stop(RkStopRound *pass, RkInferior *inferior, int thread, const json_t *event)
{
    const char *reason = rk_mi_text(event, "reason"), *signal = rk_mi_text(event, "signal-name");
    if (rk_text_matches(reason, "solib-event exec")) {
        rk_diagnose_after_load(inferior, g_str_equal(reason, "exec"));
    }
    if (g_strcmp0(reason, "exec") == 0 && inferior != inferior->head) {
        rk_workers_release(inferior);
    } else if (rk_python_is_reporting(event)) {
        rk_python_take_stop(pass, inferior, thread, event);
    } else if (rk_event_is_hit(event)) {
        rk_hits_take(pass, inferior, thread, event);
    } else if (rk_signal_handling_passes_over(inferior, thread, signal) || is_interruption(event)) {
        rk_stop_round_ignore(pass, inferior, thread, event);
    } else if (rk_text_matches(reason, "end-stepping-range function-finished location-reached")) {
        take_end_of_step(pass, inferior, thread, event);
    } else {
        rk_stop_round_stop(
            pass, inferior, thread, rk_event_users_frame(inferior, event),
            signal ? g_strdup_printf("%s (%s)", signal, rk_mi_text(event, "signal-meaning"))
                   : g_strdup(reason),
            NULL);
    }
}

static bool is_attached(const RkInferior *inferior)
{
    const RkMiCall *call = inferior->attach ? inferior->attach->pdata[0] : NULL;
    if (rk_gdb_fd(inferior->instance->gdb) < 0) {
        return false; // See orphans.h.
    }
    return (call && call->error) || ((!call || call->result) && inferior->threads->len > 0 &&
                                     !rk_inferior_has_running_thread(inferior));
}

// Returns false if the start has no symbol.
static bool prepare_start(RkInferior *inferior)
{
    if (rk_text_matches(rk_text_basename(inferior->instance->program), "python*") &&
        rk_python_request(inferior, 0, (RkPythonRequest){"start"})) {
        return true;
    }
    inferior->is_starting = !rk_breakpoint_add_start(inferior->pool, inferior);
    return !inferior->is_starting;
}

static void finish_attaching(RkStopRound *pass, RkInferior *inferior)
{
    const RkMiCall *call = inferior->attach ? inferior->attach->pdata[0] : NULL;
    if (call && call->error) {
        // A gdb that had only stalled will attach after all.
        rk_gdb_send(inferior->instance->gdb, NULL, NULL,
                    "-interpreter-exec console \"detach inferiors %d\"", inferior->number);
        const char *reason = rk_obstacle_from_refusal(inferior->pid).reason;
        rk_inferior_change(inferior, RK_LOST, "gdb cannot attach: %s",
                           strstr(call->error, "not permitted") ? reason : call->error);
        return;
    }
    int first = g_array_index(inferior->threads, RkGdbThread, 0).id;
    RK_FOREACH_VALUE (RkGdbThread, thread, inferior->threads) {
        // If another thread has stopped first, gdb takes the signal of its own attach for a
        // stranger's. Passed on, that would leave the rank stopped when gdb has gone.
        if (rk_text_matches(rk_mi_text(thread->stop, "signal-name"), "SIGSTOP")) {
            rk_gdb_send(inferior->instance->gdb, NULL, NULL,
                        "-interpreter-exec --thread %d console \"queue-signal 0\"", thread->id);
        }
        json_decref(g_steal_pointer(&thread->stop));
    }
    inferior->has_handler = call && rk_repair_has_handler(inferior->pid);
    rk_python_connect(inferior, inferior->python.hook);
    if (inferior != inferior->head) {
        rk_workers_welcome(inferior);
    }
    if (inferior != inferior->head || (inferior->is_starting && prepare_start(inferior))) {
        set_state(inferior, RK_RUNNING);
        inferior->needs_resuming = true;
    } else {
        const char *reason =
            inferior->is_starting ? "Held before main, which has no symbol" : inferior->halt;
        rk_stop_round_stop(pass, inferior,
                           rk_inspect_find_thread(inferior, inferior->first_tid, first), NULL,
                           g_strdup(reason), NULL);
    }
    // It was handed over stopped, and would fall back into that when gdb detaches.
    if (inferior->first_tid && call) {
        kill(inferior->pid, SIGCONT);
        inferior->was_stopped = false;
    }
    send(inferior->held_call, &(char){RK_LINK_DEBUG}, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    rk_close(&inferior->held_call);
}

static RkGdbThread *find_next_stop(const RkInferior *inferior)
{
    RkGdbThread *next = NULL;
    RK_FOREACH_VALUE (RkGdbThread, thread, inferior->threads) {
        if (thread->stop && !thread->is_testing && (!next || is_interruption(next->stop))) {
            next = thread;
        }
    }
    return next && rk_workers_may_speak(inferior) ? next : NULL;
}

static bool is_due_to_resume(const RkInferior *inferior)
{
    return inferior->state == RK_RUNNING && inferior->needs_resuming && !inferior->halt &&
           g_get_monotonic_time() >= inferior->resume_at_us;
}

static void settle_inferior(RkStopRound *pass, RkInferior *inferior)
{
    if (inferior->state == RK_ATTACHING && is_attached(inferior)) {
        finish_attaching(pass, inferior);
        rk_libraries_end_attaching(inferior->instance);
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
            rk_run_control_carry_on(inferior, thread->id);
        }
    }
    inferior->needs_resuming &= !resumes && inferior->state == RK_RUNNING && !inferior->halt;
}

static void tell_stops(const RkStopRound *pass)
{
    g_autoptr(GPtrArray) callees = rk_places_choose(pass->pool, pass->unplaced);
    RK_FOREACH_VALUE (const Stop, stop, pass->stops) {
        guint index;
        const char *callee =
            g_ptr_array_find(pass->unplaced, stop->inferior, &index) ? callees->pdata[index] : NULL;
        g_autofree char *place = rk_place_describe(stop->inferior);
        g_autoptr(GString) text = g_string_new(stop->reason);
        if (stop->inferior != stop->inferior->head && stop->reason) {
            g_string_append(text, callee ? " in a worker process," : " in a worker process");
        }
        const char *focus = rk_gpu_describe_focus(stop->inferior),
                   *advice = rk_gpu_explain_stop(stop->inferior, stop->reason);
        if (focus) {
            g_string_append_printf(text, "%s the GPU in %s, ", stop->reason ? " on" : "On", focus);
        } else if (callee) {
            g_string_append_printf(text, "%s %s, called by ", stop->reason ? " in" : "In", callee);
        } else if (stop->reason) {
            g_string_append(text, ", ");
        }
        g_string_append_printf(text, "%s%s%s", place, stop->remark ? "\n" : "",
                               stop->remark ? stop->remark : "");
        g_string_append_printf(text, advice ? "\n%s" : "", advice);
        if (stop->inferior->state == RK_STOPPED) {
            rk_inferior_change(stop->inferior, RK_STOPPED, "%s", text->str);
        }
    }
}

void rk_gdb_pool_settle(RkGdbPool *pool)
{
    g_autoptr(GArray) stops = g_array_new(false, false, sizeof(Stop));
    g_array_set_clear_func(stops, stop_clear);
    g_autoptr(GPtrArray) unplaced = g_ptr_array_new();
    RkStopRound pass = {pool, stops, unplaced, rk_hits_new()};
    RK_FOREACH (RkInferior, inferior, pool->inferiors) {
        settle_inferior(&pass, inferior);
    }
    rk_hits_finish(&pass);
    tell_stops(&pass);
    RK_FOREACH (RkInferior, inferior, pool->inferiors) {
        rk_workers_tidy(inferior);
        if (inferior->needs_review) {
            rk_gdb_instance_await_cause_of_death(inferior->instance);
            rk_diagnose_after_exit(inferior);
        }
    }
}

int64_t rk_gdb_pool_settle_at_us(const RkGdbPool *pool)
{
    int64_t at_us = INT64_MAX;
    RK_FOREACH (const RkInferior, inferior, pool->inferiors) {
        if (inferior->news || (inferior->state == RK_RUNNING && find_next_stop(inferior)) ||
            (inferior->state == RK_ATTACHING && is_attached(inferior))) {
            return 0;
        }
        at_us = inferior->needs_resuming ? MIN(at_us, inferior->resume_at_us) : at_us;
    }
    return at_us;
}
