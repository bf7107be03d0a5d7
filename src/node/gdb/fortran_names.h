/* fortran_names.h: gives the names in a Fortran expression the meanings that the compiler gave
 * them.
 *
 * gdb follows no USE statement of a module that is used, and gets renamed variables wrong. So a
 * module's variable is written with its module. For the arrays of an OpenMP region, a script in gdb
 * (omp_region.py) makes types that have their bounds. */
#pragma once

#include "node/gdb/expression_site.h"

void rk_fortran_names_replace(RkExpressionSite *site, RkSpan span);
