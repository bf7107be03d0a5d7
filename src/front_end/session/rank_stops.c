#include "front_end/session/rank_stops.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/faults.h"

static RkHaltKind classify(const RkStop *stop)
{
    switch (stop->reason) {
    case RK_STOP_BREAKPOINT:
    case RK_STOP_CATCHPOINT:
        return RK_HALT_BREAKPOINT;
    case RK_STOP_WATCHPOINT:
        return RK_HALT_WATCHPOINT;
    case RK_STOP_SIGNAL:
        return rk_text_matches(stop->signal, "SIGSEGV SIGBUS SIGFPE SIGILL SIGABRT SIGSYS CUDA*")
                   ? RK_HALT_FAULT
                   : RK_HALT_SIGNAL;
    default:
        return rk_stop_reason_is_fault(stop->reason) ? RK_HALT_FAULT : RK_HALT_PLAIN;
    }
}

static void stop_clear(gpointer stop)
{
    rk_rank_set_free(((RkRankStop *)stop)->ranks);
}

GArray *rk_app_list_stops(const RkApp *app)
{
    GArray *stops = g_array_new(false, false, sizeof(RkRankStop));
    g_array_set_clear_func(stops, stop_clear);
    RK_FOREACH (const RkAnswer, answer, app->stops->items) {
        if (!rk_answer_has_state(answer, RK_IS_STOPPED)) {
            continue;
        }
        const RkStateChange *change = rk_answer_as(answer, &rk_state_change_schema);
        RkRankStop stop = {rk_rank_set_copy(answer->ranks)};
        if (change && change->stop) {
            stop.kind = classify(change->stop);
            stop.breakpoint = change->stop->breakpoint;
            stop.signal = change->stop->signal;
        }
        g_array_append_val(stops, stop);
    }
    return stops;
}

RkAnswers *rk_app_list_faults(const RkApp *app)
{
    RkAnswers *faults = rk_answers_new();
    RK_FOREACH (const RkAnswer, answer, app->stops->items) {
        const RkStateChange *change = rk_answer_as(answer, &rk_state_change_schema);
        if (change && change->stop && classify(change->stop) == RK_HALT_FAULT) {
            rk_answers_add(faults, answer);
        }
    }
    return faults;
}
