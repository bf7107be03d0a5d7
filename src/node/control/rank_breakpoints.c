#include "node/control/rank_breakpoints.h"

#include "common/base/scoped.h"
#include "node/backend/inferior.h"

static void breakpoint_clear(gpointer data)
{
    RkRankBreakpoint *breakpoint = data;
    rk_schema_clear(&rk_breakpoint_spec_schema, &breakpoint->spec);
    rk_hit_path_clear(&breakpoint->path);
    g_ptr_array_unref(breakpoint->reported);
}

static void part_clear(void *breakpoints)
{
    g_clear_pointer((GArray **)breakpoints, g_array_unref);
}

static const RkInferiorPart part = {sizeof(GArray *), part_clear};

GArray *rk_rank_breakpoints(const RkInferior *inferior)
{
    GArray **breakpoints = rk_inferior_part(inferior->rank_process, &part);
    if (!*breakpoints) {
        *breakpoints = g_array_new(false, true, sizeof(RkRankBreakpoint));
        g_array_set_clear_func(*breakpoints, breakpoint_clear);
    }
    return *breakpoints;
}

void rk_rank_breakpoints_add(const RkInferior *inferior, const RkBreakpointSpec *spec,
                             int backend_number)
{
    g_autofree RkBreakpointSpec *copy = rk_schema_copy(&rk_breakpoint_spec_schema, spec);
    RkRankBreakpoint breakpoint = {*copy, backend_number, .reported = rk_diagnostics_new()};
    g_array_append_val(rk_rank_breakpoints(inferior), breakpoint);
}

bool rk_rank_breakpoint_ignores_hit(RkRankBreakpoint *breakpoint)
{
    bool ignores = breakpoint->n_to_ignore > 0;
    breakpoint->n_hits++;
    breakpoint->n_to_ignore -= ignores;
    return ignores;
}

RkRankBreakpoint *rk_breakpoint_find(const RkInferior *inferior, uint32_t number)
{
    RK_FOREACH_VALUE (RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
        if (breakpoint->spec.number == number) {
            return breakpoint;
        }
    }
    return NULL;
}

char *rk_rank_breakpoints_join_expressions(const RkInferior *inferior)
{
    GString *text = g_string_new(NULL);
    RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
        const RkBreakpointSpec *spec = &breakpoint->spec;
        g_string_append_printf(text, "%s\n", spec->condition ? spec->condition : "");
        for (char **expression = spec->expressions; expression && *expression; expression++) {
            g_string_append_printf(text, "%s\n", *expression);
        }
    }
    return g_string_free(text, false);
}
