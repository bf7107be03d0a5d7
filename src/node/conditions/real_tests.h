/* real_tests.h: formulas that test reals with integer instructions alone, which are quick and
 * change no floating-point state. As in IEEE 754, no comparison with a NaN holds. */
#pragma once

#include "node/conditions/formula.h"

/** Each takes reals of this @size, and gives 0 or 1. */
const RkFormula *rk_real_is_nan(RkFormulas *all, const RkFormula *a, uint8_t size);
const RkFormula *rk_real_is_finite(RkFormulas *all, const RkFormula *a, uint8_t size);
const RkFormula *rk_real_is_equal(RkFormulas *all, const RkFormula *a, const RkFormula *b,
                                  uint8_t size);
const RkFormula *rk_real_is_less(RkFormulas *all, const RkFormula *a, const RkFormula *b,
                                 uint8_t size, bool or_equal);

const RkFormula *rk_real_negate(RkFormulas *all, const RkFormula *a, uint8_t size);
const RkFormula *rk_real_absolute(RkFormulas *all, const RkFormula *a, uint8_t size);
