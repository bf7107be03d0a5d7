/* fortran_keywords.h: gdb cannot parse a Fortran variable or component that is called as one
 * of its intrinsics or types, such as `rank` or `size`. It is made to parse it as C. */
#pragma once

#include "node/gdb/expression_site.h"

bool rk_fortran_is_keyword(const RkToken *token);

/** Returns a variable of gdb's that has the value of the C @expression. */
const char *rk_fortran_copy(RkExpressionSite *site, const char *expression);

/** Returns what stands for the C @expression, which ends with the name @token. */
const char *rk_fortran_escape(RkExpressionSite *site, RkToken *token, const char *expression);

/** Returns the C expression for the component @member of the Fortran @record. */
const char *rk_fortran_spell_member(RkExpressionSite *site, const char *record,
                                    const RkToken *member);

/** Returns a Fortran expression for it, even if it is a keyword. */
const char *rk_fortran_select_member(RkExpressionSite *site, const char *record,
                                     const RkToken *member);
