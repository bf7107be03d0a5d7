#include "node/control/python_stops.h"
#include "node/backend/contents.h"
#include "node/control/blind_spots.h"

#include "common/base/text.h"
#include "node/backend/command_ops.h"
#include "node/control/attaching.h"
#include "node/control/frame_selection.h"
#include "node/control/hits.h"
#include "node/control/post_mortem.h"
#include "node/control/python_answers.h"
#include "node/control/python_breakpoints.h"
#include "node/control/python_entry.h"
#include "node/control/stepping.h"

// Returns a copy of the field @index of @record, or NULL if that is empty.
static char *copy_field(const json_t *record, size_t index)
{
    const char *field = rk_python_field(record, index);
    return *field ? g_strdup(field) : NULL;
}

static void note_replaced_trace(RkInferior *inferior, const json_t *record)
{
    if (record) {
        rk_python_state(inferior->rank_process)->is_trace_replaced = true;
        rk_inferior_notify(inferior, RK_RUN_NOTICE_TRACE_REPLACED, rk_python_field(record, 1));
    }
}

static void note_blind_spot(RkInferior *inferior, RkBlindSpotKind kind, const json_t *record)
{
    if (record) {
        rk_blind_spot_report(inferior, kind, rk_python_field(record, 1));
    }
}

// Counts all hits in @report. Returns whether one stops the rank, and fills in @stop for the first.
static bool take_hits(RkInferior *inferior, int thread, const json_t *report, RkStop *stop)
{
    bool stops = false;
    // Goes backwards, since each stop overwrites @stop.
    for (size_t i = json_array_size(report); i-- > 0;) {
        const json_t *record = json_array_get(report, i);
        if (g_str_equal(rk_python_field(record, 0), "hit")) {
            stops |= rk_hits_take_python(inferior, thread, record, stop);
        }
    }
    return stops;
}

// Returns whether @report stops the rank whatever step is under way, and then fills in @stop.
static bool find_reason(RkInferior *inferior, int thread, const json_t *report, RkStop *stop)
{
    bool is_hit = take_hits(inferior, thread, report, stop);
    const json_t *result = rk_python_find_record(report, "error");
    result = result ? result : rk_python_find_record(report, "value");
    if (result) {
        rk_schema_clear(&rk_stop_schema, stop);
        *stop = (RkStop){RK_STOP_EVALUATED, .detail = copy_field(result, 1)};
    } else if (!is_hit && rk_python_find_record(report, "arrived") &&
               rk_attaching_reach_start(inferior)) {
        *stop = (RkStop){RK_STOP_START};
        return true;
    }
    return is_hit || result;
}

// The thread stays in the hook, where it can answer questions about the frame that is reported.
static void hold(RkInferior *inferior, int thread, const json_t *report)
{
    const json_t *place = rk_python_find_record(report, "place");
    rk_python_state(inferior)->held_thread = thread;
    if (place) {
        RkFrame frame = rk_python_read_frame(place, 1);
        rk_post_mortem_read_frames(inferior, thread, report);
        rk_frame_select_python(inferior, &frame, 0);
    }
}

static void stop_uncaught(RkInferior *inferior, int thread, const json_t *report,
                          RkStopDecision *decision)
{
    rk_python_state(inferior)->held_thread = thread;
    rk_post_mortem_read_frames(inferior, thread, report);
    *decision = (RkStopDecision){true, thread, RK_SHOW_USERS_FRAME, {RK_STOP_UNCAUGHT}};
    decision->stop.detail = copy_field(rk_python_find_record(report, "uncaught"), 1);
    rk_python_state(inferior)->has_failed |= !decision->stop.detail;
    rk_post_mortem_read_exceptions(report, &decision->stop);
}

// An idle hook starts its helper for an uncaught exception, and takes the place of any other.
static void notice_idle_hook(RkInferior *inferior)
{
    RkPythonState *state = rk_python_state(inferior);
    if (state->idle_hook && rk_python_awaits_debugger(inferior)) {
        rk_python_request(inferior, 0, (RkPythonRequest){"leave"});
        rk_python_entry_withdraw(inferior);
        state->hook = state->idle_hook;
        state->idle_hook = 0;
    }
}

void rk_python_take_stop(RkInferior *inferior, int thread, RkStopDecision *decision)
{
    notice_idle_hook(inferior);
    g_autoptr(json_t) report = rk_python_read_report(inferior);
    rk_python_state(inferior)->has_reported = true;
    rk_python_take_placements(inferior, report, inferior->pool->log);
    note_replaced_trace(inferior, rk_python_find_record(report, "displaced"));
    note_blind_spot(inferior, RK_BLIND_SPOT_RAW_THREAD, rk_python_find_record(report, "thread"));
    note_blind_spot(inferior, RK_BLIND_SPOT_SUBINTERPRETER,
                    rk_python_find_record(report, "subinterpreter"));
    if (rk_python_find_record(report, RK_PYTHON_OWN_TRACE)) {
        rk_python_state(inferior)->hook = 0;
        rk_python_state(inferior)->obstacle = RK_PYTHON_OBSTACLE_OWN_TRACE;
        rk_python_state(inferior)->is_trace_replaced = true;
        rk_inferior_notify(inferior, RK_RUN_NOTICE_OWN_TRACE, "");
    }
    if (rk_python_find_record(report, "uncaught")) {
        stop_uncaught(inferior, thread, report, decision);
        return;
    }
    if (find_reason(inferior, thread, report, &decision->stop)) {
        rk_post_mortem_read_exceptions(report, &decision->stop);
        hold(inferior, thread, report);
        decision->stops = true;
        decision->thread = thread;
        decision->frame = RK_SHOW_SELECTED_FRAME;
        return;
    }
    // Its fields are the function that was named and not entered, the returned value, and its
    // contents.
    const json_t *arrival = rk_python_find_record(report, "arrived");
    bool has_arrived = arrival && thread == inferior->thread && rk_stepping_has_step(inferior);
    if (has_arrived) {
        hold(inferior, thread, report);
        RkStepRemark *remark = &decision->stop.remark;
        remark->function = copy_field(arrival, 1);
        remark->kind = remark->function ? RK_REMARK_NOT_CALLED : RK_REMARK_NONE;
        decision->stop.returned = remark->function ? NULL : copy_field(arrival, 2);
        const char *returned = decision->stop.returned;
        if (returned) {
            inferior->backend->command->keep_python_value(
                inferior, NULL, rk_python_is_literal(returned) ? returned : NULL);
        }
        decision->stop.returned_content =
            rk_content_read(inferior, decision->stop.returned ? rk_python_field(arrival, 3) : "",
                            RK_CONTENT_TRACED, &decision->stop.returned);
    }
    rk_stepping_take_python_report(inferior, thread, has_arrived,
                                   rk_python_find_record(report, "extension") != NULL, decision);
}
