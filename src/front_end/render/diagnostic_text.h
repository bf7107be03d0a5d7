/* diagnostic_text.h: the words for each reason why code cannot be debugged, and for its remedy. */
#pragma once

#include "common/model/diagnostic.h"

/** Returns what is wrong, in whole sentences. */
char *rk_diagnostic_describe(const RkDiagnostic *diagnostic);

/** Returns what the user can do about it, or NULL. */
char *rk_diagnostic_describe_remedy(const RkDiagnostic *diagnostic);

/** Appends a newline, the description and the remedy for each of @diagnostics, which may be NULL.
 */
void rk_diagnostics_append_lines(const GPtrArray *diagnostics, GString *text);
