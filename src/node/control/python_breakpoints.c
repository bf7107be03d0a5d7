#include "node/control/python_breakpoints.h"

#include "common/base/text.h"
#include "node/control/python_link.h"

#include <string.h>

// @similar has the names of similar files, with ", " between them.
static void report_pending(const RkInferior *inferior, const RkRankBreakpoint *breakpoint,
                           const char *similar, RkAnswers *answers)
{
    g_auto(GStrv) names = g_strsplit(similar, ", ", -1);
    g_autoptr(GPtrArray) diagnostics = rk_diagnostics_new();
    rk_diagnostics_add(diagnostics, &(RkDiagnostic){RK_DIAGNOSTIC_NO_PYTHON_FILE, .names = names});
    RkBreakpointStatus status = rk_breakpoint_status_of(&breakpoint->spec, RK_BREAKPOINT_PENDING);
    status.diagnostics = diagnostics;
    rk_breakpoint_report(inferior, &status, answers);
}

// @place is FILE:LINE, or "" if nothing can stop at the breakpoint. @advice may be "".
static void take_place(RkInferior *inferior, RkRankBreakpoint *breakpoint, const char *place,
                       const char *advice, RkAnswers *answers)
{
    g_autoptr(GPtrArray) diagnostics = rk_diagnostics_new();
    if (*advice) {
        rk_diagnostics_add(diagnostics,
                           &(RkDiagnostic){RK_DIAGNOSTIC_FROM_PYTHON, .detail = (char *)advice});
    }
    const char *colon = strrchr(place, ':');
    g_autofree char *file = colon ? g_strndup(place, colon - place) : NULL;
    RkBreakpointStatus status = rk_breakpoint_status_of(
        &breakpoint->spec, colon ? RK_BREAKPOINT_PLACED : RK_BREAKPOINT_REFUSED);
    status.is_update = answers == inferior->pool->log;
    status.file = rk_text_intern(file);
    status.line = colon ? g_ascii_strtoull(colon + 1, NULL, 10) : 0;
    status.diagnostics = diagnostics;
    rk_breakpoint_report(inferior, &status, answers);
    if (colon) {
        breakpoint->was_placed = true;
    } else {
        rk_breakpoint_remove(inferior, status.number);
    }
}

void rk_python_take_placements(RkInferior *inferior, const json_t *report, RkAnswers *answers)
{
    for (size_t i = 0; i < json_array_size(report); i++) {
        const json_t *record = json_array_get(report, i);
        const char *kind = rk_python_field(record, 0);
        RkRankBreakpoint *breakpoint =
            rk_breakpoint_find(inferior, g_ascii_strtoull(rk_python_field(record, 1), NULL, 10));
        if (!breakpoint || breakpoint->was_placed) {
            continue;
        }
        if (g_str_equal(kind, "placed")) {
            take_place(inferior, breakpoint, rk_python_field(record, 2), rk_python_field(record, 3),
                       answers);
        } else if (g_str_equal(kind, "pending") &&
                   (answers != inferior->pool->log || !rk_inferior_is_worker(inferior))) {
            // Each new worker would say so again, so the log has only the rank's own process.
            report_pending(inferior, breakpoint, rk_python_field(record, 2), answers);
        }
    }
}
