/* elementwise.h: an expression such as `abs(u - v) > 0.1`, which is computed for each element of
 * the arrays in it. What an operand such as `grid->u[0..n]` means is left to the caller. */
#pragma once

#include "node/arrays/array.h"
#include "node/arrays/tokens.h"

typedef enum {
    RK_ELEMENTWISE_OPERAND,

    RK_ELEMENTWISE_NEGATE,
    RK_ELEMENTWISE_ABS,
    RK_ELEMENTWISE_SQRT,
    RK_ELEMENTWISE_ADD,
    RK_ELEMENTWISE_SUBTRACT,
    RK_ELEMENTWISE_MULTIPLY,
    RK_ELEMENTWISE_MIN,
    RK_ELEMENTWISE_MAX,
    RK_ELEMENTWISE_DIVIDE,
    RK_ELEMENTWISE_REMAINDER,
    RK_ELEMENTWISE_POWER,

    /* The rest are tests, which give 0 or 1. */
    RK_ELEMENTWISE_IS_NAN,
    RK_ELEMENTWISE_IS_INFINITE,
    RK_ELEMENTWISE_IS_FINITE,
    RK_ELEMENTWISE_NOT,
    RK_ELEMENTWISE_AND,
    RK_ELEMENTWISE_OR,
    RK_ELEMENTWISE_EQUAL,
    RK_ELEMENTWISE_UNEQUAL,
    RK_ELEMENTWISE_LESS,
    RK_ELEMENTWISE_AT_MOST,
    RK_ELEMENTWISE_GREATER,
    RK_ELEMENTWISE_AT_LEAST,
} RkElementwiseOp;

typedef struct RkElementwise RkElementwise;
struct RkElementwise {
    RkElementwiseOp op;
    RkSpan span;
    RkElementwise *a, *b; /* An operand has neither, and some operations have no @b. */

    RkArray value; /* The caller sets an operand's. Of the others, only type and axes count. */
    RkArrayReader *reader;
    RkTile *tile;
};

/** The result borrows the tokens of @span, which is not empty. Any text gives some result. */
RkElementwise *rk_elementwise_parse(RkSpan span, bool is_fortran);
void rk_elementwise_free(RkElementwise *expression);

/** Returns the operation of a function such as isnan, or else RK_ELEMENTWISE_OPERAND. */
RkElementwiseOp rk_elementwise_find_function(const RkToken *name);

static inline bool rk_elementwise_is_test(const RkElementwise *expression)
{
    return expression->op >= RK_ELEMENTWISE_IS_NAN;
}

/** Adds the operands of @expression to @operands, from left to right. */
void rk_elementwise_list_operands(RkElementwise *expression, GPtrArray *operands);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkElementwise, rk_elementwise_free)
