/* c_slices.h: rewrites C's and C++'s slices, such as `p[2..5]`, for gdb.
 *
 * What follows a slice selects from each of its elements, so `m[1..2][0]` is a column and
 * `cells[0..9].mass` has ten numbers. array_operands.h reads them in the same way. */
#pragma once

#include "node/gdb/expression_site.h"

/** Returns the end of the subscripts and members after the slice that opens at @open in @around. */
RkToken *rk_c_slice_find_end(RkToken *open, RkSpan around);

/** Replaces the slice, with its array and what selects from it; or makes the site's query fail. */
void rk_c_slice_replace(RkExpressionSite *site, RkToken *open, RkSpan around);
