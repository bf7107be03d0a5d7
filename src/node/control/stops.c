#include "node/control/stops.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/gpu.h"
#include "node/backend/gpu_indices.h"
#include "node/control/attaching.h"
#include "node/control/breakpoint_diagnosis.h"
#include "node/control/divergence.h"
#include "node/control/filter_block.h"
#include "node/control/float_catch.h"
#include "node/control/frame_selection.h"
#include "node/control/gpu_faults.h"
#include "node/control/hits.h"
#include "node/control/other_threads.h"
#include "node/control/python_entry.h"
#include "node/control/python_link.h"
#include "node/control/python_stops.h"
#include "node/control/release.h"
#include "node/control/reversing.h"
#include "node/control/step_guard.h"
#include "node/control/step_loops.h"
#include "node/control/step_search.h"
#include "node/control/step_traps.h"
#include "node/control/stepping.h"
#include "node/control/user_libraries.h"
#include "node/control/workers.h"

#define OTHER_THREADS_US (5 * G_TIME_SPAN_SECOND)

// A process that has stopped in this round.
typedef struct {
    RkInferior *inferior;
    RkStop stop;
} Stopped;

typedef struct {
    GArray *stopped;
    GPtrArray *unplaced; // Those of their inferiors in which the user's frame is to be found.
    RkHits *hits;
} Round;

static void stopped_clear(gpointer stopped)
{
    rk_schema_clear(&rk_stop_schema, &((Stopped *)stopped)->stop);
}

// Takes @decision's stop. @frame is the event's, and may be NULL unless the decision names it.
static void stop_process(Round *round, RkInferior *inferior, RkStopDecision *decision,
                         const RkNativeFrame *frame)
{
    rk_stepping_end(inferior);
    rk_reversing_end(inferior);
    if (decision->stop.reason == RK_STOP_START) {
        rk_reversing_take_start(inferior);
    }
    // The stop is reported at the end of the round, once its frame has been chosen.
    rk_inferior_set_state_unreported(inferior, RK_STOPPED);
    inferior->thread = decision->thread;
    inferior->frame = decision->frame == RK_SHOW_SELECTED_FRAME ? inferior->frame : 0;
    if (rk_inferior_has_running_thread(inferior)) {
        inferior->backend->run->interrupt(inferior);
    }
    rk_libraries_read_users(inferior);
    rk_gpu_read_stop(inferior, &decision->stop);
    if (decision->frame == RK_SHOW_EVENT_FRAME) {
        rk_frame_select(inferior, frame);
    } else if (decision->frame == RK_SHOW_USERS_FRAME) {
        g_ptr_array_add(round->unplaced, inferior);
    }
    Stopped stopped = {inferior, decision->stop};
    decision->stop = (RkStop){0};
    g_array_append_val(round->stopped, stopped);
}

static void select_outer_frame(RkInferior *inferior, int thread, int level)
{
    inferior->thread = thread;
    g_autoptr(RkNativeStack) stack = rk_native_stack_new(inferior, thread);
    g_autoptr(GPtrArray) only = RK_LIST(stack);
    inferior->backend->inspect->read_frame(only, &level);
    rk_frame_select(inferior, rk_native_stack_at(stack, 0));
    inferior->is_frame_chosen = true;
}

static void stop_at_event(RkInferior *inferior, int thread, RkStopEvent *event,
                          RkStopDecision *decision)
{
    if (rk_text_matches(event->signal, "SIGFPE SIGSEGV SIGBUS SIGILL")) {
        rk_native_frame_take_instructions_line(inferior, &event->frame);
    }
    decision->stops = true;
    decision->thread = thread;
    decision->frame = rk_native_frame_is_users(inferior, &event->frame) ? RK_SHOW_EVENT_FRAME
                                                                        : RK_SHOW_USERS_FRAME;
    if (event->kind == RK_EVENT_BREAKPOINT && event->level > 0) {
        select_outer_frame(inferior, thread, event->level);
        decision->frame = RK_SHOW_SELECTED_FRAME;
    }
}

// Returns false if the hit cannot be judged before the next round.
static bool judge_hit(Round *round, RkInferior *inferior, int thread, RkStopEvent *event,
                      RkStopDecision *decision)
{
    RkHitOutcome outcome = rk_hits_decide(round->hits, inferior, thread, event, &decision->stop);
    if (outcome == RK_HIT_STOPS) {
        stop_at_event(inferior, thread, event, decision);
    } else if (outcome == RK_HIT_PASSES && thread == inferior->thread &&
               rk_stepping_has_step(inferior) &&
               rk_step_guard_has_arrived(inferior, event->frame.address)) {
        rk_stepping_take_end_of_step(inferior, thread, event, decision);
    } else if (outcome == RK_HIT_PASSES) {
        rk_stepping_take_unwanted_stop(inferior, thread, event, decision);
    }
    return outcome != RK_HIT_TESTING;
}

// Like judge_hit().
static bool judge_backwards(Round *round, RkInferior *inferior, int thread, RkStopEvent *event,
                            RkStopDecision *decision)
{
    RkStop *stop = &decision->stop;
    if (event->kind == RK_EVENT_NO_HISTORY) {
        *stop = (RkStop){RK_STOP_NO_HISTORY, .history_limit = inferior->history_limit};
    }
    RkHitOutcome outcome = event->kind == RK_EVENT_NO_HISTORY ? RK_HIT_STOPS
                           : rk_stop_event_is_hit(event)
                               ? rk_hits_decide(round->hits, inferior, thread, event, stop)
                               : RK_HIT_PASSES;
    if (outcome == RK_HIT_STOPS ||
        (outcome == RK_HIT_PASSES && rk_reversing_take_stop(inferior, event, stop))) {
        stop_at_event(inferior, thread, event, decision);
    }
    return outcome != RK_HIT_TESTING;
}

// Decides what any stop event means. Like judge_hit(), returns false if that must wait for the next
// round.
static bool judge(Round *round, RkInferior *inferior, int thread, RkStopEvent *event,
                  RkStopDecision *decision)
{
    rk_float_catch_examine(inferior, thread, event);
    if (event->kind == RK_EVENT_NO_HISTORY || rk_reversing_is_under_way(inferior)) {
        return judge_backwards(round, inferior, thread, event, decision);
    }
    if (event->kind == RK_EVENT_LIBRARIES || event->kind == RK_EVENT_EXEC) {
        rk_diagnose_after_load(inferior, event->kind == RK_EVENT_EXEC);
        rk_python_entry_take_load(inferior);
        rk_search_take_load(inferior);
    }
    rk_step_traps_examine(inferior, event);
    if (event->kind == RK_EVENT_EXEC && rk_inferior_is_worker(inferior)) {
        rk_release_worker(inferior);
    } else if (rk_python_has_report(event)) {
        rk_python_take_stop(inferior, thread, decision);
    } else if (event->kind == RK_EVENT_CALL_RETURNED) {
        *decision =
            (RkStopDecision){true, thread, .frame = RK_SHOW_USERS_FRAME, .stop = {RK_STOP_STEP}};
    } else if (rk_stop_event_is_hit(event)) {
        return judge_hit(round, inferior, thread, event, decision);
    } else if (inferior->backend->run->passes_over_signal(inferior, thread, event->signal) ||
               rk_stop_event_is_interruption(event)) {
        rk_stepping_take_unwanted_stop(inferior, thread, event, decision);
    } else if (event->kind == RK_EVENT_STEP_ENDED || event->kind == RK_EVENT_RETURNED) {
        rk_stepping_take_end_of_step(inferior, thread, event, decision);
    } else {
        stop_at_event(inferior, thread, event, decision);
        decision->stop =
            (RkStop){event->signal ? RK_STOP_SIGNAL : RK_STOP_OTHER, .signal = event->signal,
                     .detail = g_strdup(event->signal ? event->signal_meaning : event->reason)};
        rk_divergence_examine(inferior, thread, &decision->stop);
    }
    return true;
}

static void take_stop(Round *round, RkInferior *inferior, RkInferiorThread *stopped)
{
    // The list of threads can change whenever the debugger is asked anything.
    int id = stopped->id;
    g_autoptr(RkStopEvent) event = rk_thread_take_event(stopped);
    g_auto(RkStopDecision) decision = {0};
    bool is_judged = judge(round, inferior, id, event, &decision);
    RkInferiorThread *thread = is_judged ? NULL : rk_inferior_find_thread(inferior, id);
    if (thread) {
        event->is_deferred = true;
        rk_thread_set_event(thread, g_steal_pointer(&event));
    } else if (decision.stops) {
        stop_process(round, inferior, &decision, &event->frame);
    }
}

// Interruptions are handled last, since a real stop of another thread is reported in their place.
static RkInferiorThread *find_next_stop(const RkInferior *inferior)
{
    RkInferiorThread *next = NULL;
    bool holds_hits = rk_filter_block_holds_hits(inferior);
    RK_FOREACH_VALUE (RkInferiorThread, thread, inferior->threads) {
        const RkStopEvent *event = thread->event;
        if (event && !event->is_deferred && !(holds_hits && rk_stop_event_is_hit(event)) &&
            (!next || rk_stop_event_is_interruption(next->event))) {
            next = thread;
        }
    }
    return next && inferior->state == RK_RUNNING && rk_workers_may_stop(inferior) ? next : NULL;
}

static void finish_attaching(Round *round, RkInferior *inferior)
{
    g_auto(RkStopDecision) decision = {0};
    rk_attaching_decide(inferior, &decision);
    if (decision.stops) {
        stop_process(round, inferior, &decision, NULL);
    }
    rk_attaching_end(inferior);
}

static void settle_inferior(Round *round, RkInferior *inferior)
{
    if (inferior->instance->has_silent_stop) {
        inferior->backend->run->find_silent_stops(inferior);
    }
    if (rk_attaching_is_over(inferior)) {
        finish_attaching(round, inferior);
    }
    rk_stepping_notice_resumption(inferior);
    // Handle at most as many events as there are threads, so that a busy tracepoint cannot starve
    // the front end's requests.
    for (size_t left = inferior->threads->len; left > 0 && find_next_stop(inferior); left--) {
        inferior->backend->run->update_libraries(inferior);
        RkInferiorThread *next = find_next_stop(inferior);
        if (next) {
            take_stop(round, inferior, next);
        }
    }
    if (inferior->state == RK_STOPPED) {
        inferior->backend->run->update_libraries(
            inferior); // Its other threads have run on for a moment.
    }
    RK_FOREACH_VALUE (RkInferiorThread, thread, inferior->threads) {
        if (inferior->state == RK_STOPPED && rk_stop_event_is_interruption(thread->event)) {
            rk_stop_event_free(rk_thread_take_event(thread));
        }
    }
    rk_stepping_resume_others(inferior);
    rk_step_loops_check(inferior);
}

static void end_deferrals(const RkInferior *inferior)
{
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        RkStopEvent *event = thread->event;
        if (event) {
            event->is_deferred = false;
        }
    }
}

// A stop is reported only when the whole process stands still.
static void await_other_threads(const Round *round)
{
    int64_t deadline_us = g_get_monotonic_time() + OTHER_THREADS_US;
    RK_FOREACH_VALUE (const Stopped, stopped, round->stopped) {
        rk_other_threads_await(stopped->inferior, deadline_us);
    }
}

static void report_stops(const Round *round)
{
    g_autoptr(GPtrArray) callees = g_ptr_array_new();
    rk_frames_select_users(round->unplaced, callees);
    RK_FOREACH_VALUE (Stopped, stopped, round->stopped) {
        RkInferior *inferior = stopped->inferior;
        RkStop *stop = &stopped->stop;
        guint index;
        if (g_ptr_array_find(round->unplaced, inferior, &index)) {
            const char *imported = stop->float_hit ? stop->float_hit->function : NULL;
            stop->callee = imported ? imported : callees->pdata[index];
        }
        stop->place = rk_place_from_frame(&inferior->place);
        rk_divergence_name_callee(inferior, stop);
        if (rk_gpu_move_to_fault(inferior, &stop->place, &stop->warp_place)) {
            stop->callee = NULL;
        }
        stop->is_in_worker = rk_inferior_is_worker(inferior) && stop->reason != RK_STOP_STEP;
        // The threads of a fault may have ended, and the focus is then on some other.
        bool is_bystander = rk_gpu_fault_in_focus(inferior) && !rk_gpu_focus_is_at_fault(inferior);
        RkGpuFocus focus =
            is_bystander ? (RkGpuFocus){0} : rk_gpu_indices_to_focus(rk_gpu_focus(inferior));
        stop->gpu = (RkGpuFocus){g_strdup(focus.block), g_strdup(focus.thread)};
        stop->gpu_advice =
            rk_gpu_advise_on_stop(inferior, rk_text_matches(stop->signal, "SIGSEGV SIGBUS"));
        if (inferior->state == RK_STOPPED) {
            rk_inferior_set_stopped(inferior, stop);
        }
    }
}

void rk_stops_settle(const GPtrArray *inferiors)
{
    g_autoptr(GArray) stopped = g_array_new(false, false, sizeof(Stopped));
    g_array_set_clear_func(stopped, stopped_clear);
    g_autoptr(GPtrArray) unplaced = g_ptr_array_new();
    Round round = {stopped, unplaced, rk_hits_new()};
    RK_FOREACH (RkInferior, inferior, inferiors) {
        settle_inferior(&round, inferior);
    }
    rk_hits_finish(round.hits);
    await_other_threads(&round);
    report_stops(&round);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        end_deferrals(inferior);
        if (inferior->change || g_get_monotonic_time() >= rk_filter_block_due_us(inferior)) {
            rk_filter_block_read_traces(inferior);
        }
        rk_release_stray_workers(inferior);
        if (inferior->has_just_ended) {
            inferior->backend->run->await_cause_of_death(inferior);
            rk_diagnose_after_exit(inferior);
        }
    }
}

bool rk_stops_have_work(const GPtrArray *inferiors)
{
    RK_FOREACH (const RkInferior, inferior, inferiors) {
        if (inferior->instance->has_silent_stop || find_next_stop(inferior) ||
            rk_attaching_is_over(inferior)) {
            return true;
        }
    }
    return false;
}

int64_t rk_stops_due_us(const GPtrArray *inferiors)
{
    int64_t due_us = rk_stops_have_work(inferiors) ? 0 : INT64_MAX;
    RK_FOREACH (const RkInferior, inferior, inferiors) {
        if (inferior->change) {
            return 0;
        }
        due_us = MIN(due_us, rk_stepping_others_due_us(inferior));
        due_us = MIN(due_us, rk_step_loops_due_us(inferior));
        due_us = MIN(due_us, rk_filter_block_due_us(inferior));
    }
    return due_us;
}
