/* array_calls.h: replaces the functions that Rankle adds to gdb's expressions.
 *
 * A function of an array is computed from the rank's memory, and its result takes its place. A test
 * of one number, such as isnan(x), becomes a comparison, since in C it is a macro that gdb cannot
 * call. A slice such as v[3..10] is written with gdb's "@". */
#pragma once

#include "node/gdb/expression_site.h"

/** Tests whether @span has anything that might be replaced. */
bool rk_array_calls_may_be_in(RkSpan span);

/** Without a frame, the result only serves to have gdb check the names and the syntax. */
void rk_array_calls_replace(RkExpressionSite *site, RkSpan span);
