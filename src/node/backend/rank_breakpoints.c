#include "node/backend/rank_breakpoints.h"

#include "common/base/scoped.h"

static void breakpoint_clear(gpointer data)
{
    RkRankBreakpoint *breakpoint = data;
    rk_schema_clear(&rk_breakpoint_spec_schema, &breakpoint->spec);
    g_ptr_array_unref(breakpoint->reported);
}

GArray *rk_rank_breakpoints_new(void)
{
    GArray *breakpoints = g_array_new(false, true, sizeof(RkRankBreakpoint));
    g_array_set_clear_func(breakpoints, breakpoint_clear);
    return breakpoints;
}

RkRankBreakpoint *rk_rank_breakpoints_add(GArray *breakpoints, const RkBreakpointSpec *spec,
                                          int backend_number)
{
    g_autofree RkBreakpointSpec *copy = rk_schema_copy(&rk_breakpoint_spec_schema, spec);
    RkRankBreakpoint breakpoint = {
        .spec = *copy, .backend_number = backend_number, .reported = rk_diagnostics_new()};
    g_array_set_clear_func(breakpoints, breakpoint_clear);
    g_array_append_val(breakpoints, breakpoint);
    return &g_array_index(breakpoints, RkRankBreakpoint, breakpoints->len - 1);
}

RkRankBreakpoint *rk_rank_breakpoints_find(const GArray *breakpoints, uint32_t number)
{
    RK_FOREACH_VALUE (RkRankBreakpoint, breakpoint, breakpoints) {
        if (breakpoint->spec.number == number) {
            return breakpoint;
        }
    }
    return NULL;
}
