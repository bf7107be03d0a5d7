/* formula_code.h: the instructions for a formula, inside a filter. They change rax, rcx and the
 * flags, which the filter has saved in its frame. */
#pragma once

#include "node/conditions/formula.h"
#include "node/patcher/filter_frame.h"

typedef struct {
    RkAssembler *assembler;
    RkLabel undecided;
    bool uses_fpu; /* Any of the filter's formulas does. */
    size_t n_spills;
} RkFormulaCoder;

/** Leaves the value in rax. */
void rk_formula_code_compute(RkFormulaCoder *coder, const RkFormula *formula);

/** Jumps to @label if the truth of @formula is @wanted, and else goes on. */
void rk_formula_code_branch(RkFormulaCoder *coder, const RkFormula *formula, bool wanted,
                            RkLabel label);
