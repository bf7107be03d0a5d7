/* fortran_pointers.h: stands a pointer in for a name in a Fortran expression.
 *
 * gdb goes through the right side of .and. and .or. once just for its type, and then takes *p for a
 * zero at the address 0. Fortran's subscripts are checked and followed even so, and would fail. */
#pragma once

#include "node/gdb/expression_site.h"

/** Returns what is to replace an operand that ends with @last, and that @pointer points to. */
const char *rk_fortran_follow(RkExpressionSite *site, const char *pointer, RkToken *last);
