#include "node/control/called_functions.h"

#include "common/base/scoped.h"
#include "node/backend/run_ops.h"
#include "node/control/rank_breakpoints.h"
#include "node/control/run_control.h"
#include "node/control/stepping.h"
#include "node/control/stops.h"

#include <string.h>

#define PATIENCE_US (2 * G_TIME_SPAN_SECOND)

// The rest run on, since the function may wait for them.
static bool may_stop(const RkInferior *inferior)
{
    return inferior->state == RK_RUNNING &&
           (rk_rank_breakpoints(inferior)->len > 0 || rk_stepping_has_step(inferior));
}

void rk_called_functions_prepare(const GPtrArray *callers, const char *expression)
{
    // In C++ any operator may be a call.
    if (callers->len == 0 || !strpbrk(expression, "([*+-<>=!")) {
        return;
    }
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior,
                ((const RkInferior *)callers->pdata[0])->instance->inferiors) {
        if (may_stop(inferior) && !g_ptr_array_find((GPtrArray *)callers, inferior, NULL)) {
            g_ptr_array_add(others, inferior);
        }
    }
    rk_inferiors_pause(others);
}

static bool has_hit_in_call(const RkInferior *inferior)
{
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        if (thread->event && thread->event->is_in_call) {
            thread->event->is_in_call = false;
            return inferior->state == RK_STOPPED;
        }
    }
    return false;
}

void rk_called_functions_settle(const GPtrArray *inferiors)
{
    g_autoptr(GPtrArray) calling = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (has_hit_in_call(inferior)) {
            rk_inferior_set_running(inferior);
            g_ptr_array_add(calling, inferior);
        }
    }
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;
    RK_FOREACH (const RkInferior, inferior, calling) {
        while (inferior->state == RK_RUNNING && g_get_monotonic_time() < deadline_us) {
            if (!rk_stops_have_work(inferiors)) {
                inferior->backend->run->await_events(inferior, deadline_us);
            }
            rk_stops_settle(inferiors);
        }
    }
}
