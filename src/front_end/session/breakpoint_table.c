#include "front_end/session/breakpoint_table.h"

#include "common/base/scoped.h"
#include "common/protocol/run_messages.h"
#include "front_end/render/answer_text.h"

#include <string.h>

GPtrArray *rk_breakpoint_table_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)rk_breakpoint_free);
}

RkBreakpoint *rk_breakpoint_table_find(const GPtrArray *table, uint32_t number)
{
    RK_FOREACH (RkBreakpoint, breakpoint, table) {
        if (breakpoint->spec.number == number) {
            return breakpoint;
        }
    }
    return NULL;
}

RkBreakpoint *rk_breakpoint_new(const RkBreakpointSpec *spec, const RkSelection *ranks)
{
    g_autofree RkBreakpointSpec *copy = rk_schema_copy(&rk_breakpoint_spec_schema, spec);
    RkBreakpoint breakpoint = {*copy, ranks ? rk_selection_without_threads(ranks) : NULL,
                               .used_up = rk_selection_new(), .off_in = rk_selection_new()};
    return g_memdup2(&breakpoint, sizeof breakpoint);
}

void rk_breakpoint_free(RkBreakpoint *breakpoint)
{
    rk_schema_clear(&rk_breakpoint_spec_schema, &breakpoint->spec);
    g_clear_pointer(&breakpoint->ranks, g_array_unref);
    g_array_unref(breakpoint->used_up);
    g_array_unref(breakpoint->off_in);
    g_free(breakpoint->advice);
    g_strfreev(breakpoint->commands);
    g_free(breakpoint);
}

void rk_breakpoint_note(RkBreakpoint *breakpoint, const RkAnswers *answers)
{
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        const RkBreakpointStatus *status = rk_answer_as(answer, &rk_breakpoint_status_schema);
        const RkStateChange *change = rk_answer_as(answer, &rk_state_change_schema);
        if (status && status->number == breakpoint->spec.number && !answer->error) {
            breakpoint->is_placed = !rk_breakpoint_state_is_pending(status->state);
            breakpoint->file = status->file;
            breakpoint->line = status->line;
            g_free(breakpoint->advice);
            breakpoint->advice = !breakpoint->is_placed || rk_breakpoint_status_has_advice(status)
                                     ? rk_answer_describe(answer)
                                     : NULL;
        } else if (change && change->stop && change->stop->breakpoint == breakpoint->spec.number &&
                   !breakpoint->is_placed) {
            breakpoint->is_placed = true;
            g_clear_pointer(&breakpoint->advice, g_free);
        }
    }
}

static bool is_stop_at(const RkStop *stop, uint32_t number)
{
    return stop &&
           (stop->breakpoint == number ||
            (stop->other_breakpoints && rk_rank_set_contains(stop->other_breakpoints, number)));
}

void rk_breakpoint_note_stops(RkBreakpoint *breakpoint, const GPtrArray *apps,
                              const RkAnswers *changes)
{
    RK_FOREACH (const RkAnswer, answer, breakpoint->spec.is_temporary ? changes->items : NULL) {
        const RkStateChange *change = rk_answer_as(answer, &rk_state_change_schema);
        RkApp *app = change ? rk_apps_find(apps, answer->app) : NULL;
        if (app && is_stop_at(change->stop, breakpoint->spec.number)) {
            rk_selection_add(breakpoint->used_up, app, answer->ranks);
        }
    }
}

void rk_breakpoint_renew(RkBreakpoint *breakpoint, const RkSelection *ranks)
{
    g_autoptr(RkSelection) old = breakpoint->used_up;
    breakpoint->used_up = rk_selection_subtract(old, ranks);
}

char *rk_breakpoint_location_in_file(const char *file, const char *function)
{
    return g_strdup_printf(strchr(file, ' ') ? "'%s':%s" : "%s:%s", file, function);
}

char *rk_breakpoint_location_at_line(const char *file, int64_t line)
{
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, line);
    return rk_breakpoint_location_in_file(file, number);
}
