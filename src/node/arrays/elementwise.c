#include "node/arrays/elementwise.h"

enum {
    MAX_DEPTH = 64, // A deeper part counts as one operand.
};

// From the loosest binding to the tightest.
typedef enum {
    LEVEL_CHOICE,
    LEVEL_EQUIVALENCE,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_FORTRAN_NOT,
    LEVEL_BITS,
    LEVEL_EQUALITY,
    LEVEL_ORDER,
    LEVEL_REPEAT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN,
    LEVEL_POWER,
    LEVEL_NONE,
} Level;

typedef struct {
    const char *words;
    Level level;
    RkElementwiseOp op; // RK_ELEMENTWISE_OPERAND leaves the whole operation to gdb.
} Operator;

static const Operator infixes[] = {
    {"? : = ,", LEVEL_CHOICE},
    {".eqv.", LEVEL_EQUIVALENCE, RK_ELEMENTWISE_EQUAL},
    {".neqv. .xor.", LEVEL_EQUIVALENCE, RK_ELEMENTWISE_UNEQUAL},
    {"|| .or.", LEVEL_OR, RK_ELEMENTWISE_OR},
    {"&& .and.", LEVEL_AND, RK_ELEMENTWISE_AND},
    {"& | ^", LEVEL_BITS},
    {"== .eq.", LEVEL_EQUALITY, RK_ELEMENTWISE_EQUAL},
    {"!= /= .ne.", LEVEL_EQUALITY, RK_ELEMENTWISE_UNEQUAL},
    {"< .lt.", LEVEL_ORDER, RK_ELEMENTWISE_LESS},
    {"<= .le.", LEVEL_ORDER, RK_ELEMENTWISE_AT_MOST},
    {"> .gt.", LEVEL_ORDER, RK_ELEMENTWISE_GREATER},
    {">= .ge.", LEVEL_ORDER, RK_ELEMENTWISE_AT_LEAST},
    {"@ << >>", LEVEL_REPEAT},
    {"+", LEVEL_SUM, RK_ELEMENTWISE_ADD},
    {"-", LEVEL_SUM, RK_ELEMENTWISE_SUBTRACT},
    {"*", LEVEL_PRODUCT, RK_ELEMENTWISE_MULTIPLY},
    {"/", LEVEL_PRODUCT, RK_ELEMENTWISE_DIVIDE},
    {"%", LEVEL_PRODUCT, RK_ELEMENTWISE_REMAINDER},
    {"**", LEVEL_POWER, RK_ELEMENTWISE_POWER},
    {NULL, LEVEL_NONE},
};

static const Operator prefixes[] = {
    {".not.", LEVEL_FORTRAN_NOT, RK_ELEMENTWISE_NOT},
    {"!", LEVEL_SIGN, RK_ELEMENTWISE_NOT},
    {"-", LEVEL_SIGN, RK_ELEMENTWISE_NEGATE},
    {NULL, LEVEL_NONE},
};

static const Operator functions[] = {
    {"abs fabs", .op = RK_ELEMENTWISE_ABS},
    {"sqrt", .op = RK_ELEMENTWISE_SQRT},
    {"isnan ieee_is_nan", .op = RK_ELEMENTWISE_IS_NAN},
    {"isinf", .op = RK_ELEMENTWISE_IS_INFINITE},
    {"isfinite ieee_is_finite", .op = RK_ELEMENTWISE_IS_FINITE},
    {NULL},
};

static const Operator fortran_pair_functions[] = {
    {"mod", .op = RK_ELEMENTWISE_REMAINDER},
    {"min", .op = RK_ELEMENTWISE_MIN},
    {"max", .op = RK_ELEMENTWISE_MAX},
    {NULL},
};

static const Operator *look_up(const Operator *table, const RkToken *token)
{
    while (table->words && !rk_token_is(token, table->words)) {
        table++;
    }
    return table;
}

RkElementwiseOp rk_elementwise_find_function(const RkToken *name)
{
    return look_up(functions, name)->op;
}

// Tests for the end of "(double)" or "(char *)". A type's own name cannot be told from a variable.
static bool ends_cast(const RkToken *token)
{
    return rk_token_is(token, ")") && !rk_token_ends_operand(token->partner - 1) &&
           rk_token_is(token - 1, "* char short int long unsigned float double size_t");
}

// Returns the operator of @span that is applied last, and sets *@place to its token.
static const Operator *find_loosest(RkSpan span, bool is_fortran, RkToken **place)
{
    const Operator *loosest = look_up(prefixes, *place = span.first);
    for (RkToken *token = rk_token_skip(span.first); token + 1 < span.end;
         token = rk_token_skip(token)) {
        const Operator *infix = look_up(infixes, token);
        bool is_member = is_fortran && rk_token_is(token, "%");
        if (!is_member && rk_token_ends_operand(token - 1) && !ends_cast(token - 1) &&
            (infix->level < loosest->level ||
             (infix->level == loosest->level && infix->level < LEVEL_POWER))) {
            loosest = infix;
            *place = token;
        }
    }
    return loosest;
}

static bool is_in_parentheses(RkSpan span)
{
    return span.first + 2 < span.end && rk_token_is(span.first, "(") &&
           span.first->partner + 1 == span.end && !rk_span_find(rk_token_inside(span.first), ",");
}

// Returns the comma of a call with two arguments that is all of @span, or NULL.
static RkToken *find_only_comma(RkSpan span)
{
    RkToken *open = span.first + 1;
    RkToken *comma = rk_token_is(open, "(") && open->partner + 1 == span.end
                         ? rk_span_find(rk_token_inside(open), ",")
                         : NULL;
    return comma && comma > open + 1 && comma + 1 < open->partner &&
                   !rk_span_find((RkSpan){comma + 1, open->partner}, ",")
               ? comma
               : NULL;
}

static RkElementwise *parse(RkSpan span, bool is_fortran, int depth)
{
    while (is_in_parentheses(span)) {
        span = rk_token_inside(span.first);
    }
    RkElementwise *node = g_new(RkElementwise, 1);
    *node = (RkElementwise){.span = span};
    if (depth == MAX_DEPTH || span.first + 1 == span.end) {
        return node;
    }
    RkToken *place, *name = span.first;
    name += rk_token_is(name, "std") && rk_token_is(name + 1, "::") ? 2 : 0;
    const Operator *loosest = find_loosest(span, is_fortran, &place);
    RkSpan after = {place + 1, span.end};
    if (loosest->op && place > span.first) {
        node->op = loosest->op;
        node->a = parse((RkSpan){span.first, place}, is_fortran, depth + 1);
        node->b = parse(after, is_fortran, depth + 1);
    } else if (loosest->op) {
        node->op = loosest->op;
        node->a = parse(after, is_fortran, depth + 1);
    } else if (rk_elementwise_find_function(name) &&
               is_in_parentheses((RkSpan){name + 1, span.end})) {
        node->op = rk_elementwise_find_function(name);
        node->a = parse(rk_token_inside(name + 1), is_fortran, depth + 1);
    } else if (is_fortran && look_up(fortran_pair_functions, name)->op &&
               (place = find_only_comma(span))) {
        node->op = look_up(fortran_pair_functions, name)->op;
        node->a = parse((RkSpan){name + 2, place}, is_fortran, depth + 1);
        node->b = parse((RkSpan){place + 1, span.end - 1}, is_fortran, depth + 1);
    }
    return node;
}

RkElementwise *rk_elementwise_parse(RkSpan span, bool is_fortran)
{
    return parse(span, is_fortran, 0);
}

void rk_elementwise_free(RkElementwise *expression)
{
    if (expression) {
        rk_elementwise_free(expression->a);
        rk_elementwise_free(expression->b);
        rk_array_reader_free(expression->reader);
        g_free(expression->tile);
        g_free(expression);
    }
}

void rk_elementwise_list_operands(RkElementwise *expression, GPtrArray *operands)
{
    if (expression && expression->op) {
        rk_elementwise_list_operands(expression->a, operands);
        rk_elementwise_list_operands(expression->b, operands);
    } else if (expression) {
        g_ptr_array_add(operands, expression);
    }
}
