/* fortran_keywords.h: gdb cannot parse a Fortran variable or component that is called as one
 * of its intrinsics or types, such as `rank` or `size`. It is made to parse it as C. */
#pragma once

#include "node/gdb/expression_site.h"

bool rk_fortran_is_keyword(const RkToken *token);

/** Returns what stands for the C @expression, which ends with the name @token. */
const char *rk_fortran_escape(RkExpressionSite *site, const RkToken *token, const char *expression);

/** Returns the expression for the component @member of @record, even if that is a keyword. */
const char *rk_fortran_select_member(RkExpressionSite *site, const char *record,
                                     const RkToken *member);
