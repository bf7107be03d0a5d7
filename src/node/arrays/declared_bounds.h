/* declared_bounds.h: reads the bounds of a Fortran array from its declaration.
 *
 * Inside an OpenMP region the debug information has none, and an optimiser drops the host's too. */
#pragma once

#include "node/doctor/binary.h"
#include "node/symbols/source_text.h"

/**
 * Returns the lower and the upper bound of each dimension of @name in turn, as expressions. The
 * last may be "*". @source begins with the procedure that declares it.
 *
 * Returns NULL unless it is declared just once, with bounds whose variables the procedure does not
 * assign to: the bounds are those at its entry.
 */
char **rk_declared_bounds_parse(const char *source, bool is_fixed_form, const char *name);

/** The same for the @procedure of @binary, unless its source has changed since it was built. */
char **rk_declared_bounds_find(RkSourceCache *sources, const RkBinary *binary, Dwarf_Die *procedure,
                               const char *name);
