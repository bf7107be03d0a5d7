#include "node/conditions/real_tests.h"

#include <math.h>

static const RkFormula *order(RkFormulas *all, const RkFormula *a, uint8_t size)
{
    return rk_formula(all, (RkFormula){RK_OP_ORDER, size, .a = a});
}

static uint64_t infinity(RkFormulas *all, uint8_t size)
{
    return order(all, rk_formula_real(all, INFINITY, size), size)->number;
}

// Counts from 0 at minus infinity. Every NaN comes after plus infinity.
static const RkFormula *count_up(RkFormulas *all, const RkFormula *a, uint8_t size)
{
    return rk_formula_offset(all, order(all, a, size), (int64_t)infinity(all, size));
}

// The same from plus infinity downwards.
static const RkFormula *count_down(RkFormulas *all, const RkFormula *a, uint8_t size)
{
    return rk_formula_binary(all, RK_OP_SUBTRACT, rk_formula_constant(all, infinity(all, size)),
                             order(all, a, size));
}

static const RkFormula *is_below(RkFormulas *all, const RkFormula *a, const RkFormula *b,
                                 bool or_equal)
{
    RkFormula less = {RK_OP_LESS, .a = or_equal ? b : a, .b = or_equal ? a : b};
    return or_equal ? rk_formula_not(all, rk_formula(all, less)) : rk_formula(all, less);
}

const RkFormula *rk_real_is_nan(RkFormulas *all, const RkFormula *a, uint8_t size)
{
    return is_below(all, rk_formula_constant(all, 2 * infinity(all, size)), count_up(all, a, size),
                    false);
}

const RkFormula *rk_real_is_finite(RkFormulas *all, const RkFormula *a, uint8_t size)
{
    return is_below(all, rk_real_absolute(all, a, size), rk_formula_real(all, INFINITY, size),
                    false);
}

static const RkFormula *unless_nan(RkFormulas *all, const RkFormula *test, const RkFormula *a,
                                   uint8_t size)
{
    const RkFormula *is_number = rk_formula_not(all, rk_real_is_nan(all, a, size));
    return is_number->op == RK_OP_CONSTANT && is_number->number
               ? test
               : rk_formula_select(all, test, is_number, rk_formula_constant(all, 0));
}

// Returns the float that the double @a has been made from, or NULL.
static const RkFormula *find_float(const RkFormula *a, uint8_t size)
{
    return size == sizeof(double) && a->op == RK_OP_REAL_RESIZE && a->size == size ? a->a : NULL;
}

// Returns the nearest float to the constant @a in the direction of @towards.
static const RkFormula *round_to_float(RkFormulas *all, const RkFormula *a, float towards)
{
    double value = rk_formula_to_real(a, sizeof value);
    float nearest = (float)value;
    bool is_short = towards > 0 ? nearest < value : nearest > value;
    return rk_formula_real(all, is_short ? nextafterf(nearest, towards) : nearest, sizeof nearest);
}

const RkFormula *rk_real_is_equal(RkFormulas *all, const RkFormula *a, const RkFormula *b,
                                  uint8_t size)
{
    if (a->op == RK_OP_CONSTANT && b->op != RK_OP_CONSTANT) {
        return rk_real_is_equal(all, b, a, size);
    }
    const RkFormula *narrow_a = find_float(a, size), *narrow_b = find_float(b, size);
    if (narrow_a && b->op == RK_OP_CONSTANT) {
        narrow_b = round_to_float(all, b, INFINITY);
        if (rk_formula_to_real(narrow_b, sizeof(float)) != rk_formula_to_real(b, size)) {
            narrow_b = rk_formula_real(all, NAN, sizeof(float)); // No float equals it.
        }
    }
    if (narrow_a && narrow_b) {
        return rk_real_is_equal(all, narrow_a, narrow_b, sizeof(float));
    }
    return unless_nan(all,
                      rk_formula_binary(all, RK_OP_EQUAL, order(all, a, size), order(all, b, size)),
                      b, size);
}

const RkFormula *rk_real_is_less(RkFormulas *all, const RkFormula *a, const RkFormula *b,
                                 uint8_t size, bool or_equal)
{
    const RkFormula *narrow_a = find_float(a, size), *narrow_b = find_float(b, size);
    if (narrow_a && b->op == RK_OP_CONSTANT) {
        narrow_b = round_to_float(all, b, or_equal ? -INFINITY : INFINITY);
    } else if (narrow_b && a->op == RK_OP_CONSTANT) {
        narrow_a = round_to_float(all, a, or_equal ? INFINITY : -INFINITY);
    }
    if (narrow_a && narrow_b) {
        return rk_real_is_less(all, narrow_a, narrow_b, sizeof(float), or_equal);
    }
    // Whichever way is counted, only the operand that should count higher needs a test for NaN.
    if (a->op == RK_OP_CONSTANT) {
        return unless_nan(
            all, is_below(all, count_down(all, b, size), count_down(all, a, size), or_equal), a,
            size);
    }
    return unless_nan(all, is_below(all, count_up(all, a, size), count_up(all, b, size), or_equal),
                      b, size);
}

const RkFormula *rk_real_negate(RkFormulas *all, const RkFormula *a, uint8_t size)
{
    return rk_formula_binary(all, RK_OP_XOR, a, rk_formula_real(all, -0.0, size));
}

const RkFormula *rk_real_absolute(RkFormulas *all, const RkFormula *a, uint8_t size)
{
    return rk_formula_binary(
        all, RK_OP_AND, a, rk_formula_constant(all, rk_formula_real(all, -0.0, size)->number - 1));
}
