/* formula.h: a computation on a thread's registers and memory, with no side effect.
 *
 * Every value has 64 bits. A narrower integer is extended by its sign, and a real is its bits, with
 * those of a float in the low half. A formula may turn out *undecided*, and then all of it is. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** DWARF's numbers for the registers of x86-64. */
enum {
    RK_DWARF_RSP = 7,
    RK_DWARF_N_GENERAL = 16,
    RK_DWARF_XMM0 = 17,
    RK_DWARF_N_XMM = 16,
};

typedef enum {
    RK_OP_UNDECIDED,
    RK_OP_CONSTANT, /* number */
    RK_OP_REGISTER, /* number */
    RK_OP_THREAD_POINTER,

    /* Of a. */
    RK_OP_LOAD,     /* size, is_signed. Undecided if it faults. */
    RK_OP_EXTEND,   /* size, is_signed: from so many low bytes. */
    RK_OP_NOT_NULL, /* a, but undecided if that is in the first page. */
    /* size: an integer that rises with the real. NaNs lie beyond the infinities. */
    RK_OP_ORDER,

    /* Of a and b. A division is undecided if the processor would refuse it. */
    RK_OP_ADD,
    RK_OP_SUBTRACT,
    RK_OP_MULTIPLY,
    RK_OP_DIVIDE,    /* is_signed */
    RK_OP_REMAINDER, /* is_signed */
    RK_OP_AND,
    RK_OP_OR,
    RK_OP_XOR,
    RK_OP_SHIFT_LEFT,
    RK_OP_SHIFT_RIGHT, /* is_signed */
    RK_OP_EQUAL,
    RK_OP_LESS, /* is_signed */

    RK_OP_SELECT, /* b if a is not 0, else c. The other one is not computed. */

    /* These use the floating-point unit. size is that of the real result, or else of a. */
    RK_OP_REAL_ADD,
    RK_OP_REAL_SUBTRACT,
    RK_OP_REAL_MULTIPLY,
    RK_OP_REAL_DIVIDE,
    RK_OP_REAL_RESIZE, /* From the other size. */
    RK_OP_REAL_FROM_INTEGER,
    RK_OP_REAL_TO_INTEGER,
} RkOp;

typedef struct RkFormula RkFormula;
struct RkFormula {
    RkOp op;
    uint8_t size;
    bool is_signed;
    uint64_t number;
    const RkFormula *a, *b, *c;

    bool uses_fpu;
};

/** Owns formulas, and whatever else is added to it. */
typedef GPtrArray RkFormulas;

RkFormulas *rk_formulas_new(void);

/** Returns a copy of @formula, or something simpler that has the same value. */
const RkFormula *rk_formula(RkFormulas *all, RkFormula formula);

const RkFormula *rk_formula_undecided(RkFormulas *all);
const RkFormula *rk_formula_constant(RkFormulas *all, uint64_t number);
const RkFormula *rk_formula_real(RkFormulas *all, double value, uint8_t size);

/** For an @op that needs no size, and takes its operands as signed. */
const RkFormula *rk_formula_binary(RkFormulas *all, RkOp op, const RkFormula *a,
                                   const RkFormula *b);
const RkFormula *rk_formula_offset(RkFormulas *all, const RkFormula *a, int64_t offset);
const RkFormula *rk_formula_extend(RkFormulas *all, const RkFormula *a, uint8_t size,
                                   bool is_signed);
const RkFormula *rk_formula_select(RkFormulas *all, const RkFormula *a, const RkFormula *b,
                                   const RkFormula *c);

/** Returns 1 if @a is 0, and else 0. */
const RkFormula *rk_formula_not(RkFormulas *all, const RkFormula *a);

/** Returns @value where @condition holds, and else an undecided one. */
const RkFormula *rk_formula_require(RkFormulas *all, const RkFormula *condition,
                                    const RkFormula *value);

/** Returns the value of a constant that is a real of this @size. */
double rk_formula_to_real(const RkFormula *constant, uint8_t size);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkFormulas, g_ptr_array_unref)
