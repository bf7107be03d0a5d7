/* omp_region.h: compiles the Fortran variables that an OpenMP region has only in part; see
 * symbols/fortran_scope.h. It agrees with what gdb/fortran_names.h has gdb do. */
#pragma once

#include "node/conditions/term.h"

/** Returns false unless @name is a variable of the host that a region or an inlined procedure
 * lacks. */
bool rk_region_compile_hosts(RkSite *site, const char *name, RkTerm *term);

/** If the region lacks the bounds of the array @name, returns them as declared_bounds.h does. */
char **rk_region_find_bounds(RkSite *site, const char *name);
