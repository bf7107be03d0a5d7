/* operators.h: compiles arithmetic and comparisons, with the promotions that gdb makes. */
#pragma once

#include "node/conditions/term.h"

typedef enum {
    RK_OPERATOR_OR,
    RK_OPERATOR_AND,
    RK_OPERATOR_EQUAL,
    RK_OPERATOR_NOT_EQUAL,
    RK_OPERATOR_LESS,
    RK_OPERATOR_GREATER,
    RK_OPERATOR_LESS_OR_EQUAL,
    RK_OPERATOR_GREATER_OR_EQUAL,
    RK_OPERATOR_ADD,
    RK_OPERATOR_SUBTRACT,
    RK_OPERATOR_MULTIPLY,
    RK_OPERATOR_DIVIDE,
    RK_OPERATOR_REMAINDER,
    RK_OPERATOR_BIT_AND,
    RK_OPERATOR_BIT_OR,
    RK_OPERATOR_BIT_XOR,
    RK_OPERATOR_SHIFT_LEFT,
    RK_OPERATOR_SHIFT_RIGHT,
} RkOperator;

RkTerm rk_term_integer(RkSite *site, uint64_t value, uint8_t size, bool is_signed);

/** Returns a formula that is 0 if @term is false. It is undecided if @term is no scalar. */
const RkFormula *rk_term_test(RkSite *site, const RkTerm *term);

/** Converts the number or pointer @term to the kind, size and sign of @type. */
RkTerm rk_term_convert(RkSite *site, const RkTerm *term, const RkTerm *type);

/** Only the right operand of "and" and "or" may be unknown without the result being so. */
RkTerm rk_operator_apply(RkSite *site, RkOperator which, const RkTerm *a, const RkTerm *b);

/** @sign is one of "+-~!". */
RkTerm rk_operator_apply_unary(RkSite *site, char sign, const RkTerm *a);

/** Returns `@test ? @a : @b`. */
RkTerm rk_operator_choose(RkSite *site, const RkTerm *test, const RkTerm *a, const RkTerm *b);

/** Compiles the functions that need no call, such as isnan(). Others are unknown. */
RkTerm rk_operator_call(RkSite *site, const char *name, const RkTerm *arguments, size_t count);
