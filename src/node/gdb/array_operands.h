/* array_operands.h: asks gdb where the elements of an array or a slice are.
 *
 * gdb is asked only for types and for the addresses of single elements. It would copy a slice, gets
 * some sections wrong, and does not know `cells(:)%mass` or `cells[0..9].mass`. */
#pragma once

#include "node/arrays/array.h"
#include "node/gdb/expression_site.h"

/** The extent that the last dimension of an assumed-size array is given in an OpenMP region. */
#define RK_ASSUMED_EXTENT (1 << 28)

/** Tests whether @operand is an array or a slice. Evaluates nothing that has a side effect. */
bool rk_operand_is_array(RkExpressionSite *site, RkSpan operand);

/** Returns the array or the number that @operand stands for, unless the site's query fails. */
RkArray rk_operand_read(RkExpressionSite *site, RkSpan operand);

/**
 * For the Fortran @element, such as v(j), of an array that runs backwards in memory, returns an
 * expression that has its true address. Returns NULL for any other.
 */
const char *rk_operand_mend_element(RkExpressionSite *site, RkSpan element);

/** Refuses what gdb would take from the wrong addresses of such an array: a section, or an element
 * of one that is not given by its name. @open is any opening bracket. */
void rk_operand_check_subscripts(RkExpressionSite *site, RkToken *open);

/** Refuses `$variable = array` for such an array, since gdb crashes on the copy's elements. Takes
 * any expression. */
void rk_operand_check_copy(RkExpressionSite *site, RkSpan assignment);

/** Returns the Fortran operand that ends just before @token, with its subscripts and components. */
RkSpan rk_operand_find_before(RkToken *token);
