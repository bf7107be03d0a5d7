#include "node/control/python_breakpoints.h"

#include "common/base/text.h"
#include "node/control/python_link.h"

// The fields of the helper's records; see rank/preload/python_helper.py.
enum {
    RECORD_KIND,
    RECORD_NUMBER
};
enum {
    PENDING_NAMES = 2
};
enum {
    PLACED_FILE = 2,
    PLACED_LINE,
    PLACED_ASKED_LINE
};
enum {
    REFUSED_KIND = 2,
    REFUSED_FILE,
    REFUSED_WHERE,
    REFUSED_ERROR
};

static uint32_t read_number(const json_t *record, size_t index)
{
    return g_ascii_strtoull(rk_python_field(record, index), NULL, 10);
}

// @diagnostic may be NULL.
static void report_status(const RkInferior *inferior, RkBreakpointStatus status,
                          const RkDiagnostic *diagnostic, RkAnswers *answers)
{
    g_autoptr(GPtrArray) diagnostics = rk_diagnostics_new();
    if (diagnostic) {
        rk_diagnostics_add(diagnostics, diagnostic);
    }
    status.diagnostics = diagnostics;
    status.is_update = status.state != RK_BREAKPOINT_PENDING && answers == inferior->pool->log;
    rk_breakpoint_report(inferior, &status, answers);
}

static void take_pending(const RkInferior *inferior, const RkRankBreakpoint *breakpoint,
                         const json_t *record, RkAnswers *answers)
{
    g_autofree char **names = g_new0(char *, json_array_size(record));
    for (size_t i = PENDING_NAMES; i < json_array_size(record); i++) {
        names[i - PENDING_NAMES] = (char *)rk_python_field(record, i);
    }
    RkDiagnosticKind kind = breakpoint->spec.kind == RK_BREAKPOINT_CATCH
                                ? RK_DIAGNOSTIC_NO_EXCEPTION_CLASS
                                : RK_DIAGNOSTIC_NO_PYTHON_FILE;
    report_status(inferior, rk_breakpoint_status_of(&breakpoint->spec, RK_BREAKPOINT_PENDING),
                  &(RkDiagnostic){kind, .names = names}, answers);
}

static void take_placed(const RkInferior *inferior, RkRankBreakpoint *breakpoint,
                        const json_t *record, RkAnswers *answers)
{
    RkBreakpointStatus status = rk_breakpoint_status_of(&breakpoint->spec, RK_BREAKPOINT_PLACED);
    const char *file = rk_python_field(record, PLACED_FILE);
    status.file = *file ? rk_text_intern(file) : NULL;
    status.line = read_number(record, PLACED_LINE);
    RkDiagnostic moved = {RK_DIAGNOSTIC_PYTHON_LINE_MOVED,
                          .line = read_number(record, PLACED_ASKED_LINE)};
    // A catchpoint has no place to report, and was confirmed when it was set.
    if (breakpoint->spec.kind != RK_BREAKPOINT_CATCH || answers != inferior->pool->log) {
        report_status(inferior, status, moved.line && moved.line != status.line ? &moved : NULL,
                      answers);
    }
    breakpoint->was_placed = true;
}

static void take_refused(RkInferior *inferior, const RkRankBreakpoint *breakpoint,
                         const json_t *record, RkAnswers *answers)
{
    int kind = rk_enum_parse(&rk_diagnostic_kinds, rk_python_field(record, REFUSED_KIND));
    RkDiagnostic reason = {(RkDiagnosticKind)kind,
                           .file = rk_text_intern(rk_python_field(record, REFUSED_FILE)),
                           .subject = (char *)rk_python_field(record, REFUSED_WHERE),
                           .line = read_number(record, REFUSED_WHERE),
                           .detail = (char *)rk_python_field(record, REFUSED_ERROR)};
    RkBreakpointStatus status = rk_breakpoint_status_of(&breakpoint->spec, RK_BREAKPOINT_REFUSED);
    report_status(inferior, status, kind >= RK_DIAGNOSTIC_PYTHON_NOT_COMPILED ? &reason : NULL,
                  answers);
    rk_breakpoint_remove(inferior, status.number);
}

void rk_python_take_placements(RkInferior *inferior, const json_t *report, RkAnswers *answers)
{
    for (size_t i = 0; i < json_array_size(report); i++) {
        const json_t *record = json_array_get(report, i);
        const char *kind = rk_python_field(record, RECORD_KIND);
        RkRankBreakpoint *breakpoint =
            rk_breakpoint_find(inferior, read_number(record, RECORD_NUMBER));
        if (!breakpoint || breakpoint->was_placed) {
            continue;
        }
        if (g_str_equal(kind, "placed")) {
            take_placed(inferior, breakpoint, record, answers);
        } else if (g_str_equal(kind, "refused")) {
            take_refused(inferior, breakpoint, record, answers);
        } else if (g_str_equal(kind, "pending") &&
                   (answers != inferior->pool->log || !rk_inferior_is_worker(inferior))) {
            // Every new worker reports the breakpoint as pending again. Log that only for the
            // rank's main process.
            take_pending(inferior, breakpoint, record, answers);
        }
    }
}
