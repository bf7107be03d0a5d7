/* causes.h: the diagnostics that both a whole binary and one breakpoint's location can have. Each
 * function appends an RkDiagnostic to @diagnostics, unless that has an equal one. */
#pragma once

#include "common/model/diagnostic.h"
#include "node/doctor/binary.h"

/** Appends @diagnostic as one about @binary. */
void rk_cause_add(GPtrArray *diagnostics, const RkBinary *binary, RkDiagnostic diagnostic);

/** @binary has no line tables, or none for @subject; with NULL, none for some of its files. */
void rk_cause_no_lines(GPtrArray *diagnostics, const RkBinary *binary, const char *subject);

/** If one of the RkBinaries @others is a newer build of @loaded, says so and returns true. */
bool rk_cause_other_copy(GPtrArray *diagnostics, const RkBinary *loaded, const GPtrArray *others);
