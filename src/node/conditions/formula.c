#include "node/conditions/formula.h"

#include <string.h>

RkFormulas *rk_formulas_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

static bool is_constant(const RkFormula *formula)
{
    return formula && formula->op == RK_OP_CONSTANT;
}

static bool is_undecided(const RkFormula *formula)
{
    return formula && formula->op == RK_OP_UNDECIDED;
}

static uint64_t extend(uint64_t value, uint8_t size, bool is_signed)
{
    unsigned spare = 64 - 8 * size;
    return is_signed ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

static uint64_t order(uint64_t bits, uint8_t size)
{
    bits <<= 64 - 8 * size;
    return (int64_t)bits < 0 ? -(bits & INT64_MAX) : bits;
}

// Returns false for an operation that is left to the rank.
static bool fold_integers(const RkFormula *f, uint64_t a, uint64_t b, uint64_t *result)
{
    const uint64_t results[RK_OP_SELECT] = {
        [RK_OP_ADD] = a + b,
        [RK_OP_SUBTRACT] = a - b,
        [RK_OP_MULTIPLY] = a * b,
        [RK_OP_AND] = a & b,
        [RK_OP_OR] = a | b,
        [RK_OP_XOR] = a ^ b,
        [RK_OP_SHIFT_LEFT] = a << b % 64,
        [RK_OP_SHIFT_RIGHT] = f->is_signed ? (uint64_t)((int64_t)a >> b % 64) : a >> b % 64,
        [RK_OP_EQUAL] = a == b,
        [RK_OP_LESS] = f->is_signed ? (int64_t)a < (int64_t)b : a < b,
    };
    bool folds = f->op >= RK_OP_ADD && f->op < RK_OP_SELECT && f->op != RK_OP_DIVIDE &&
                 f->op != RK_OP_REMAINDER;
    *result = folds ? results[f->op] : 0;
    return folds;
}

static const RkFormula *fold(RkFormulas *all, const RkFormula *f)
{
    uint64_t a = f->a->number, result;
    switch (f->op) {
    case RK_OP_EXTEND:
        return rk_formula_constant(all, extend(a, f->size, f->is_signed));
    case RK_OP_ORDER:
        return rk_formula_constant(all, order(a, f->size));
    case RK_OP_SELECT:
        return a ? f->b : f->c;
    case RK_OP_REAL_RESIZE:
        return rk_formula_real(all, rk_formula_to_real(f->a, f->size == 4 ? 8 : 4), f->size);
    case RK_OP_REAL_FROM_INTEGER:
        return rk_formula_real(all, f->size == 4 ? (float)(int64_t)a : (double)(int64_t)a, f->size);
    default:
        return is_constant(f->b) && fold_integers(f, a, f->b->number, &result)
                   ? rk_formula_constant(all, result)
                   : NULL;
    }
}

static bool is_commutative(RkOp op)
{
    return op == RK_OP_ADD || op == RK_OP_MULTIPLY || op == RK_OP_AND || op == RK_OP_OR ||
           op == RK_OP_XOR || op == RK_OP_EQUAL;
}

// Tests whether the value of @a is known to come through an extension unchanged.
static bool fits(const RkFormula *a, uint8_t size, bool is_signed)
{
    bool is_narrow = a->op == RK_OP_LOAD || a->op == RK_OP_EXTEND;
    return size == sizeof(uint64_t) || a->op == RK_OP_EQUAL || a->op == RK_OP_LESS ||
           (is_narrow &&
            (a->is_signed == is_signed ? a->size <= size : is_signed && a->size < size));
}

static const RkFormula *simplify(RkFormulas *all, const RkFormula *f)
{
    const RkFormula *a = f->a, *b = f->b;
    if (is_undecided(a) || (f->op != RK_OP_SELECT && is_undecided(b))) {
        return is_undecided(a) ? a : b;
    }
    if (f->op == RK_OP_EXTEND && fits(a, f->size, f->is_signed)) {
        return a;
    }
    if (is_constant(a) && b && !is_constant(b) && is_commutative(f->op)) {
        return rk_formula_binary(all, f->op, b, a);
    }
    if (is_constant(a) || !is_constant(b)) {
        return is_constant(a) ? fold(all, f) : NULL;
    }
    if (f->op == RK_OP_SUBTRACT) {
        return rk_formula_offset(all, a, (int64_t)-b->number);
    }
    if (f->op == RK_OP_ADD && a->op == RK_OP_ADD && is_constant(a->b)) {
        return rk_formula_offset(all, a->a, (int64_t)(a->b->number + b->number));
    }
    bool is_shift = f->op == RK_OP_SHIFT_LEFT || f->op == RK_OP_SHIFT_RIGHT;
    return ((f->op == RK_OP_ADD || is_shift) && b->number == 0) ||
                   (f->op == RK_OP_MULTIPLY && b->number == 1)
               ? a
               : NULL;
}

const RkFormula *rk_formula(RkFormulas *all, RkFormula formula)
{
    const RkFormula *simpler = formula.a ? simplify(all, &formula) : NULL;
    if (simpler) {
        return simpler;
    }
    formula.uses_fpu = formula.op >= RK_OP_REAL_ADD;
    const RkFormula *parts[] = {formula.a, formula.b, formula.c};
    for (size_t i = 0; i < G_N_ELEMENTS(parts) && parts[i]; i++) {
        formula.uses_fpu |= parts[i]->uses_fpu;
    }
    RkFormula *copy = g_memdup2(&formula, sizeof formula);
    g_ptr_array_add(all, copy);
    return copy;
}

const RkFormula *rk_formula_undecided(RkFormulas *all)
{
    return rk_formula(all, (RkFormula){RK_OP_UNDECIDED});
}

const RkFormula *rk_formula_constant(RkFormulas *all, uint64_t number)
{
    return rk_formula(all, (RkFormula){RK_OP_CONSTANT, .number = number});
}

const RkFormula *rk_formula_real(RkFormulas *all, double value, uint8_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, size == sizeof(float) ? (void *)&(float){(float)value} : (void *)&value, size);
    return rk_formula_constant(all, bits);
}

double rk_formula_to_real(const RkFormula *constant, uint8_t size)
{
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } real = {constant->number};
    return size == sizeof(float) ? real.narrow : real.wide;
}

const RkFormula *rk_formula_binary(RkFormulas *all, RkOp op, const RkFormula *a, const RkFormula *b)
{
    return rk_formula(all, (RkFormula){op, .is_signed = true, .a = a, .b = b});
}

const RkFormula *rk_formula_offset(RkFormulas *all, const RkFormula *a, int64_t offset)
{
    return rk_formula_binary(all, RK_OP_ADD, a, rk_formula_constant(all, offset));
}

const RkFormula *rk_formula_extend(RkFormulas *all, const RkFormula *a, uint8_t size,
                                   bool is_signed)
{
    return rk_formula(all, (RkFormula){RK_OP_EXTEND, size, is_signed, .a = a});
}

const RkFormula *rk_formula_select(RkFormulas *all, const RkFormula *a, const RkFormula *b,
                                   const RkFormula *c)
{
    return rk_formula(all, (RkFormula){RK_OP_SELECT, .a = a, .b = b, .c = c});
}

const RkFormula *rk_formula_not(RkFormulas *all, const RkFormula *a)
{
    return rk_formula_binary(all, RK_OP_EQUAL, a, rk_formula_constant(all, 0));
}

const RkFormula *rk_formula_require(RkFormulas *all, const RkFormula *condition,
                                    const RkFormula *value)
{
    return rk_formula_select(all, condition, value, rk_formula_undecided(all));
}
