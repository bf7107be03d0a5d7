#include "common/model/diagnostic.h"

#include "common/base/scoped.h"

const RkEnum rk_diagnostic_kinds =
    RK_ENUM(DiagnosticKind, "unreadable-debug-info", "no-line-tables", "may-lack-line-tables",
            "partial-line-tables", "no-device-lines", "no-device-debug-info", "other-copy",
            "replaced", "missing-library", "unread-files", "not-loaded", "never-loaded",
            "stale-source", "moved-source", "missing-source", "other-path", "device-code",
            "optimised-away", "line-moved", "no-code", "never-emitted", "other-name", "no-function",
            "not-in-build", "no-python-file", "python-not-compiled", "python-no-function",
            "python-file-ends", "python-block-ends", "no-exception-class", "python-line-moved");

static const RkEnum tie_enum = RK_ENUM(Tie, "", "own", "package", "mention");

const RkSchema rk_diagnostic_schema =
    RK_SCHEMA(Diagnostic, RK_FIELD(RkDiagnostic, kind, ENUM, .enumeration = &rk_diagnostic_kinds),
              RK_FIELD(RkDiagnostic, binary, TEXT), RK_FIELD(RkDiagnostic, other_binary, TEXT),
              RK_FIELD(RkDiagnostic, subject, STRING), RK_FIELD(RkDiagnostic, file, TEXT),
              RK_FIELD(RkDiagnostic, function, TEXT), RK_FIELD(RkDiagnostic, line, U32),
              RK_FIELD(RkDiagnostic, next_line, U32), RK_FIELD(RkDiagnostic, old_folder, TEXT),
              RK_FIELD(RkDiagnostic, new_folder, TEXT), RK_FIELD(RkDiagnostic, flag, TEXT),
              RK_FIELD(RkDiagnostic, names, STRINGS), RK_FIELD(RkDiagnostic, n_more, U32),
              RK_FIELD(RkDiagnostic, detail, STRING), RK_FIELD(RkDiagnostic, is_system, BOOL),
              RK_FIELD(RkDiagnostic, is_optimised, BOOL), RK_FIELD(RkDiagnostic, is_header, BOOL),
              RK_FIELD(RkDiagnostic, is_handled, BOOL),
              RK_FIELD(RkDiagnostic, tie, ENUM, .enumeration = &tie_enum),
              RK_FIELD(RkDiagnostic, n_untied, U32), RK_FIELD(RkDiagnostic, is_installed, BOOL));

static void diagnostic_free(gpointer diagnostic)
{
    rk_schema_free(&rk_diagnostic_schema, diagnostic);
}

GPtrArray *rk_diagnostics_new(void)
{
    return g_ptr_array_new_with_free_func(diagnostic_free);
}

bool rk_diagnostics_add(GPtrArray *diagnostics, const RkDiagnostic *diagnostic)
{
    RK_FOREACH (const RkDiagnostic, known, diagnostics) {
        if (rk_schema_equal(&rk_diagnostic_schema, known, diagnostic)) {
            return false;
        }
    }
    g_ptr_array_add(diagnostics, rk_schema_copy(&rk_diagnostic_schema, diagnostic));
    return true;
}

bool rk_diagnostics_have(const GPtrArray *diagnostics, RkDiagnosticKind kind)
{
    RK_FOREACH (const RkDiagnostic, diagnostic, diagnostics) {
        if (diagnostic->kind == kind) {
            return true;
        }
    }
    return false;
}
