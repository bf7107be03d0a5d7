/* function_operands.h: refuses an expression that compares a function with a number.
 *
 * Where the program has no variable `step` or `time`, gdb takes the C library's function of that
 * name, and `step == 44` is quietly false. */
#pragma once

#include "node/gdb/expression_site.h"

/** Tests whether gdb takes @name for a function at the site. */
bool rk_function_is_named(RkExpressionSite *site, const char *name);

/** Tests whether @span has anything to check. */
bool rk_function_operands_may_be_in(RkSpan span, bool is_fortran);

void rk_function_operands_check(RkExpressionSite *site, RkSpan span);
