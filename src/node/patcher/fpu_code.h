/* fpu_code.h: a filter's arithmetic on reals. It uses xmm0, xmm1 and the default MXCSR, so that it
 * rounds as gdb does and raises no exception, and then puts the program's state back. */
#pragma once

#include "node/conditions/formula.h"
#include "node/patcher/assembler.h"

/** These go at the start and at each end of a filter that has any such arithmetic. */
void rk_fpu_code_begin(RkAssembler *assembler);
void rk_fpu_code_end(RkAssembler *assembler);

/** Applies the operation of @formula to rax and rcx, and leaves the result in rax. */
void rk_fpu_code_apply(RkAssembler *assembler, const RkFormula *formula, RkLabel undecided);
