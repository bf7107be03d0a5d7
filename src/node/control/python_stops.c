#include "node/control/python_stops.h"

#include "common/base/text.h"
#include "node/control/hits.h"
#include "node/control/python_breakpoints.h"
#include "node/control/python_link.h"
#include "node/control/run_control.h"
#include "node/control/smart_step.h"
#include "node/gdb/frames.h"

typedef struct {
    char *reason, *remark;
} Words;

static void take_hit(RkInferior *inferior, const json_t *record, Words *words)
{
    RkBreakpointUse *use =
        rk_breakpoint_find(inferior, g_ascii_strtoull(rk_python_field(record, 1), NULL, 10));
    const char *problem = rk_python_field(record, 2);
    bool is_traced = false;
    char *reason = use ? rk_hits_count(inferior, use, false, &is_traced) : NULL;
    if (is_traced) {
        rk_inferior_answer(inferior, inferior->pool->log, false, "Trace %u, hit %u%s%s",
                           use->number, use->n_hits, *rk_python_field(record, 3) ? ": " : "",
                           rk_python_field(record, 3));
    }
    if (reason && !words->reason) {
        *words = (Words){reason,
                         *problem ? g_strdup_printf("Its condition cannot be tested: %s", problem)
                                  : NULL};
    } else {
        g_free(reason);
    }
}

static void tell_displaced(RkInferior *inferior, const json_t *record)
{
    if (record && !inferior->head->python.is_displaced) {
        inferior->head->python.is_displaced = true;
        rk_inferior_answer(inferior, inferior->pool->log, false,
                           "%s calls sys.settrace(), so that thread no longer stops at Python "
                           "lines. Run without coverage tools and other debuggers.",
                           rk_python_field(record, 1));
    }
}

static RkFrame read_place(const json_t *record)
{
    return (RkFrame){rk_text_intern(rk_python_field(record, 1)),
                     rk_text_intern(rk_python_field(record, 2)),
                     .language = rk_text_intern("python"),
                     .line = g_ascii_strtoull(rk_python_field(record, 3), NULL, 10)};
}

// Returns whether the step, or the start, is over.
static bool take_arrival(RkInferior *inferior, int thread, const json_t *record, Words *words)
{
    bool is_start = inferior->is_starting;
    if (!record || (!is_start && (thread != inferior->thread || !inferior->motion))) {
        return false;
    }
    const char *remark = *rk_python_field(record, 1) ? rk_python_field(record, 1)
                         : inferior->walk            ? inferior->walk->remark
                                                     : NULL;
    *words = (Words){is_start ? g_strdup("At the start") : NULL, g_strdup(remark)};
    inferior->is_starting = false;
    return true;
}

void rk_python_take_stop(RkStopRound *pass, RkInferior *inferior, int thread, const json_t *event)
{
    g_autoptr(json_t) report = rk_python_read_report(inferior);
    const json_t *door = rk_python_find_record(report, "door"),
                 *place = rk_python_find_record(report, "place"),
                 *value = rk_python_find_record(report, "value"),
                 *error = rk_python_find_record(report, "error");
    rk_python_take_placements(inferior, report, pass->pool->log);
    tell_displaced(inferior, rk_python_find_record(report, "displaced"));
    Words words = {0};
    for (size_t i = 0; i < json_array_size(report); i++) {
        if (g_str_equal(rk_python_field(json_array_get(report, i), 0), "hit")) {
            take_hit(inferior, json_array_get(report, i), &words);
        }
    }
    if (value || error) {
        words = (Words){g_strdup("Evaluated"), g_strdup(rk_python_field(error ? error : value, 1))};
    }
    if (!words.reason &&
        !take_arrival(inferior, thread, rk_python_find_record(report, "arrived"), &words)) {
        if (door && inferior->walk && thread == inferior->thread && !inferior->halt) {
            rk_smart_step_enter(inferior, g_ascii_strtoull(rk_python_field(door, 1), NULL, 10));
        } else if (inferior->halt) {
            rk_stop_round_ignore(pass, inferior, thread, event);
        } else {
            rk_run_control_carry_on(inferior, thread);
        }
        return;
    }
    inferior->python.held_thread = thread;
    if (place) {
        RkFrame frame = read_place(place);
        rk_place_select_python(inferior, &frame, 0);
    }
    if (!words.reason && rk_run_control_repeat(inferior)) {
        g_free(words.remark);
    } else {
        rk_stop_round_stop_here(pass, inferior, thread, words.reason, words.remark);
    }
}
