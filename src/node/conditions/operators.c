#include "node/conditions/operators.h"

#include "common/base/text.h"
#include "node/conditions/elements.h"
#include "node/conditions/real_tests.h"

static RkTerm with_value(const RkTerm *type, const RkFormula *value)
{
    return (RkTerm){type->kind, .value = value, .size = type->size, .is_signed = type->is_signed};
}

RkTerm rk_term_integer(RkSite *site, uint64_t value, uint8_t size, bool is_signed)
{
    return (RkTerm){RK_TERM_INTEGER, .value = rk_formula_constant(site->formulas, value),
                    .size = size, .is_signed = is_signed};
}

// gdb prints the result of a comparison by the language, so it counts as having names.
static RkTerm truth(const RkFormula *value)
{
    return (RkTerm){RK_TERM_INTEGER, .value = value, .size = sizeof(int), .is_signed = true,
                    .has_names = true};
}

static bool is_number(const RkTerm *term)
{
    return term->kind == RK_TERM_INTEGER || term->kind == RK_TERM_REAL;
}

// Only in C is a pointer a number: a Fortran pointer stands for its target.
static bool is_scalar(const RkSite *site, const RkTerm *term)
{
    return is_number(term) || (term->kind == RK_TERM_POINTER && !site->is_fortran);
}

static RkTerm refuse_either(const RkTerm *a, const RkTerm *b)
{
    return rk_term_refuse(a->kind == RK_TERM_UNKNOWN ? a : b);
}

const RkFormula *rk_term_test(RkSite *site, const RkTerm *term)
{
    return term->kind == RK_TERM_REAL ? rk_real_absolute(site->formulas, term->value, term->size)
           : is_scalar(site, term)    ? term->value
                                      : rk_formula_undecided(site->formulas);
}

static const RkFormula *is_negative(RkFormulas *all, const RkFormula *a)
{
    return rk_formula_binary(all, RK_OP_LESS, a, rk_formula_constant(all, 0));
}

RkTerm rk_term_convert(RkSite *site, const RkTerm *term, const RkTerm *type)
{
    RkFormulas *all = site->formulas;
    const RkFormula *value = term->value;
    bool from_real = term->kind == RK_TERM_REAL, to_real = type->kind == RK_TERM_REAL;
    if (!is_scalar(site, term)) {
        return rk_term_refuse(term);
    }
    if (to_real && !from_real) {
        if (!term->is_signed && term->size == sizeof(uint64_t)) {
            value = rk_formula_require(all, rk_formula_not(all, is_negative(all, value)), value);
        }
        value = rk_formula(all, (RkFormula){RK_OP_REAL_FROM_INTEGER, type->size, .a = value});
    } else if (to_real && term->size != type->size) {
        value = rk_formula(all, (RkFormula){RK_OP_REAL_RESIZE, type->size, .a = value});
    } else if (from_real && !to_real) {
        value = rk_formula(all, (RkFormula){RK_OP_REAL_TO_INTEGER, term->size, .a = value});
    }
    return with_value(type,
                      to_real ? value : rk_formula_extend(all, value, type->size, type->is_signed));
}

// In Fortran gdb computes with doubles.
static RkTerm promote(const RkSite *site, const RkTerm *a, const RkTerm *b)
{
    uint8_t real_a = a->kind == RK_TERM_REAL ? a->size : 0,
            real_b = b->kind == RK_TERM_REAL ? b->size : 0;
    if (real_a || real_b) {
        return (RkTerm){RK_TERM_REAL,
                        .size = site->is_fortran ? sizeof(double) : MAX(real_a, real_b)};
    }
    uint8_t size = MAX(MAX(a->size, b->size), sizeof(int));
    return (RkTerm){RK_TERM_INTEGER, .size = size,
                    .is_signed =
                        (a->is_signed || a->size < size) && (b->is_signed || b->size < size)};
}

static RkTerm compare(RkSite *site, RkOperator which, const RkTerm *a, const RkTerm *b)
{
    RkFormulas *all = site->formulas;
    RkTerm type = promote(site, a, b);
    bool swaps = which == RK_OPERATOR_GREATER || which == RK_OPERATOR_GREATER_OR_EQUAL,
         or_equal = which >= RK_OPERATOR_LESS_OR_EQUAL, is_real = type.kind == RK_TERM_REAL;
    const RkFormula *x = rk_term_convert(site, swaps ? b : a, &type).value,
                    *y = rk_term_convert(site, swaps ? a : b, &type).value;
    if (which <= RK_OPERATOR_NOT_EQUAL) {
        const RkFormula *is_equal = is_real ? rk_real_is_equal(all, x, y, type.size)
                                            : rk_formula_binary(all, RK_OP_EQUAL, x, y);
        return truth(which == RK_OPERATOR_EQUAL ? is_equal : rk_formula_not(all, is_equal));
    }
    if (is_real) {
        return truth(rk_real_is_less(all, x, y, type.size, or_equal));
    }
    const RkFormula *is_less =
        rk_formula(all, (RkFormula){RK_OP_LESS, .is_signed = type.is_signed, .a = or_equal ? y : x,
                                    .b = or_equal ? x : y});
    return truth(or_equal ? rk_formula_not(all, is_less) : is_less);
}

// Whether Fortran's integers wrap around depends on gdb's version.
static RkTerm wrap_around(RkSite *site, const RkTerm *type, const RkFormula *value)
{
    RkFormulas *all = site->formulas;
    const RkFormula *wrapped = rk_formula_extend(all, value, type->size, type->is_signed);
    return with_value(
        type,
        site->is_fortran && wrapped != value
            ? rk_formula_require(all, rk_formula_binary(all, RK_OP_EQUAL, wrapped, value), value)
            : wrapped);
}

static RkTerm compute(RkSite *site, RkOperator which, const RkTerm *a, const RkTerm *b)
{
    static const RkOp ops[][2] = {
        [RK_OPERATOR_ADD] = {RK_OP_ADD, RK_OP_REAL_ADD},
        [RK_OPERATOR_SUBTRACT] = {RK_OP_SUBTRACT, RK_OP_REAL_SUBTRACT},
        [RK_OPERATOR_MULTIPLY] = {RK_OP_MULTIPLY, RK_OP_REAL_MULTIPLY},
        [RK_OPERATOR_DIVIDE] = {RK_OP_DIVIDE, RK_OP_REAL_DIVIDE},
        [RK_OPERATOR_REMAINDER] = {RK_OP_REMAINDER},
        [RK_OPERATOR_BIT_AND] = {RK_OP_AND},
        [RK_OPERATOR_BIT_OR] = {RK_OP_OR},
        [RK_OPERATOR_BIT_XOR] = {RK_OP_XOR},
        [RK_OPERATOR_SHIFT_LEFT] = {RK_OP_SHIFT_LEFT},
        [RK_OPERATOR_SHIFT_RIGHT] = {RK_OP_SHIFT_RIGHT},
    };
    RkFormulas *all = site->formulas;
    bool is_shift = which >= RK_OPERATOR_SHIFT_LEFT;
    RkTerm type = promote(site, a, is_shift && b->kind != RK_TERM_REAL ? a : b);
    RkFormula formula = {ops[which][type.kind == RK_TERM_REAL], type.size, type.is_signed,
                         .a = rk_term_convert(site, a, &type).value,
                         .b = is_shift ? b->value : rk_term_convert(site, b, &type).value};
    if (formula.op == RK_OP_UNDECIDED) {
        return rk_term_unknown(RK_TRAP_TYPE);
    }
    if (is_shift) {
        RkFormula fits = {RK_OP_LESS, .a = b->value,
                          .b = rk_formula_constant(all, UINT64_C(8) * type.size)};
        formula.b = rk_formula_require(all, rk_formula(all, fits), b->value);
    }
    const RkFormula *value = rk_formula(all, formula);
    return type.kind == RK_TERM_REAL        ? with_value(&type, value)
           : which == RK_OPERATOR_REMAINDER ? with_value(&type, value)
                                            : wrap_around(site, &type, value);
}

static RkTerm connect(RkSite *site, RkOperator which, const RkTerm *a, const RkTerm *b)
{
    RkFormulas *all = site->formulas;
    const RkFormula *right = rk_formula_not(all, rk_formula_not(all, rk_term_test(site, b))),
                    *early = rk_formula_constant(all, which == RK_OPERATOR_OR);
    return truth(which == RK_OPERATOR_OR
                     ? rk_formula_select(all, rk_term_test(site, a), early, right)
                     : rk_formula_select(all, rk_term_test(site, a), right, early));
}

RkTerm rk_operator_apply(RkSite *site, RkOperator which, const RkTerm *a, const RkTerm *b)
{
    if (which <= RK_OPERATOR_AND && is_scalar(site, a)) {
        return connect(site, which, a, b);
    }
    if (!is_scalar(site, a) || !is_scalar(site, b)) {
        return refuse_either(a, b);
    }
    if (which < RK_OPERATOR_ADD) {
        return compare(site, which, a, b);
    }
    if (is_number(a) && is_number(b)) {
        return compute(site, which, a, b);
    }
    if (which == RK_OPERATOR_ADD) {
        return rk_element_advance(site, is_number(a) ? b : a, is_number(a) ? a : b);
    }
    if (which == RK_OPERATOR_SUBTRACT) {
        return rk_element_subtract(site, a, b);
    }
    return rk_term_unknown(RK_TRAP_TYPE);
}

RkTerm rk_operator_apply_unary(RkSite *site, char sign, const RkTerm *a)
{
    if (sign == '!' && is_scalar(site, a)) {
        return truth(rk_formula_not(site->formulas, rk_term_test(site, a)));
    }
    if (!is_number(a) || (sign == '~' && a->kind == RK_TERM_REAL)) {
        return rk_term_refuse(a);
    }
    // gdb subtracts from zero, which gives no negative zero.
    if (a->kind == RK_TERM_REAL && sign == '-') {
        RkFormulas *all = site->formulas;
        return with_value(
            a, a->value->op == RK_OP_CONSTANT
                   ? rk_formula_real(all, 0 - rk_formula_to_real(a->value, a->size), a->size)
                   : rk_formula(all, (RkFormula){RK_OP_REAL_SUBTRACT, a->size,
                                                 .a = rk_formula_constant(all, 0), .b = a->value}));
    }
    if (a->kind == RK_TERM_REAL) {
        return with_value(a, a->value);
    }
    RkTerm left = rk_term_integer(site, sign == '~' ? -1 : 0, sizeof(int), true);
    return compute(site, sign == '+' ? RK_OPERATOR_ADD : RK_OPERATOR_SUBTRACT, &left, a);
}

// gdb gives the chosen operand as it is, so the two must be alike.
RkTerm rk_operator_choose(RkSite *site, const RkTerm *test, const RkTerm *a, const RkTerm *b)
{
    if (!is_scalar(site, test)) {
        return rk_term_refuse(test);
    }
    if (!is_number(a) || a->kind != b->kind || a->size != b->size || a->is_signed != b->is_signed) {
        return refuse_either(a, b);
    }
    RkTerm chosen = with_value(
        a, rk_formula_select(site->formulas, rk_term_test(site, test), a->value, b->value));
    chosen.has_names = a->has_names || b->has_names || a->is_logical || b->is_logical;
    return chosen;
}

static RkTerm classify(RkSite *site, const char *name, const RkTerm *a)
{
    RkFormulas *all = site->formulas;
    const RkFormula *is_nan = rk_real_is_nan(all, a->value, a->size),
                    *is_finite = rk_real_is_finite(all, a->value, a->size);
    return truth(g_str_has_suffix(name, "nan") ? is_nan
                 : g_str_has_suffix(name, "finite")
                     ? is_finite
                     : rk_formula_not(all, rk_formula_binary(all, RK_OP_OR, is_nan, is_finite)));
}

RkTerm rk_operator_call(RkSite *site, const char *name, const RkTerm *arguments, size_t count)
{
    RkFormulas *all = site->formulas;
    const RkTerm *a = arguments;
    name += g_str_has_prefix(name, "std::") ? sizeof "std::" - 1 : 0;
    if (site->is_fortran && rk_text_matches(name, "size lbound ubound allocated associated")) {
        return rk_element_inquire(site, name, arguments, count);
    }
    bool is_test = rk_text_matches(name, "isnan isinf isfinite ieee_is_nan ieee_is_finite"),
         is_abs = rk_text_matches(name, "abs fabs"),
         is_mod = site->is_fortran && g_str_equal(name, "mod");
    if (count != (is_mod ? 2 : 1) || (!is_test && !is_abs && !is_mod)) {
        return rk_term_unknown(RK_TRAP_CALL);
    }
    if (is_mod) {
        return rk_operator_apply(site, RK_OPERATOR_REMAINDER, a, a + 1);
    }
    if (a->kind == RK_TERM_REAL) {
        return is_test ? classify(site, name, a)
                       : with_value(a, rk_real_absolute(all, a->value, a->size));
    }
    if (is_test || a->kind != RK_TERM_INTEGER || !a->is_signed || *name == 'f') {
        return rk_term_refuse(a);
    }
    RkTerm negated = rk_operator_apply_unary(site, '-', a);
    return with_value(&negated,
                      rk_formula_select(all, is_negative(all, a->value), negated.value, a->value));
}
