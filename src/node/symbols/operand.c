#include "node/symbols/operand.h"

#include <dwarf.h>
#include <math.h>
#include <string.h>

bool rk_operand_init(RkOperand *operand, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    Dwarf_Word encoding;
    int size = dwarf_bytesize(type);
    if (dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding) != 0 || size < 1 ||
        size > (int)sizeof operand->bits || encoding == DW_ATE_complex_float) {
        return false;
    }
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    *operand = (RkOperand){.kind = encoding == DW_ATE_float ? RK_OPERAND_REAL
                                   : is_signed              ? RK_OPERAND_SIGNED
                                                            : RK_OPERAND_UNSIGNED,
                           .size = size};
    return encoding != DW_ATE_float || size == sizeof(float) || size == sizeof(double);
}

RkOperand rk_operand_from_bits(RkOperand like, uint64_t bits)
{
    unsigned spare = like.kind == RK_OPERAND_GENERIC ? 0 : 64 - 8 * like.size;
    like.bits = like.kind == RK_OPERAND_SIGNED ? (uint64_t)((int64_t)(bits << spare) >> spare)
                                               : bits << spare >> spare;
    return like;
}

static double to_real(RkOperand operand)
{
    float narrow;
    double wide;
    memcpy(&narrow, &operand.bits, sizeof narrow);
    memcpy(&wide, &operand.bits, sizeof wide);
    return operand.size == sizeof narrow ? narrow : wide;
}

static RkOperand from_real(RkOperand like, double wide)
{
    float narrow = (float)wide;
    like.bits = 0;
    memcpy(&like.bits, like.size == sizeof narrow ? (void *)&narrow : &wide, like.size);
    return like;
}

bool rk_operand_convert(RkOperand *operand, RkOperand like)
{
    if (operand->kind == RK_OPERAND_REAL) {
        double real = to_real(*operand);
        if (like.kind != RK_OPERAND_REAL && !(fabs(real) < 0x1p63)) {
            return false;
        }
        *operand = like.kind == RK_OPERAND_REAL ? from_real(like, real)
                                                : rk_operand_from_bits(like, (int64_t)real);
    } else if (like.kind == RK_OPERAND_REAL) {
        *operand =
            from_real(like, operand->kind == RK_OPERAND_SIGNED ? (double)(int64_t)operand->bits
                                                               : (double)operand->bits);
    } else {
        *operand = rk_operand_from_bits(like, operand->bits);
    }
    return true;
}

bool rk_operand_apply_unary(uint8_t atom, RkOperand *operand)
{
    if (operand->kind == RK_OPERAND_REAL) {
        double real = to_real(*operand);
        *operand = from_real(*operand, atom == DW_OP_neg ? -real : fabs(real));
        return atom != DW_OP_not;
    }
    uint64_t bits = operand->bits;
    bool is_negative = operand->kind != RK_OPERAND_UNSIGNED && (int64_t)bits < 0;
    *operand = rk_operand_from_bits(*operand, atom == DW_OP_not                  ? ~bits
                                              : atom == DW_OP_neg || is_negative ? -bits
                                                                                 : bits);
    return true;
}

static RkOperand compare(uint8_t atom, RkOperand a, RkOperand b)
{
    bool less = (int64_t)a.bits<(int64_t)b.bits, greater = (int64_t)a.bits>(int64_t) b.bits;
    bool equal = a.bits == b.bits;
    if (a.kind == RK_OPERAND_REAL) {
        less = to_real(a) < to_real(b);
        greater = to_real(a) > to_real(b);
        equal = to_real(a) == to_real(b);
    } else if (a.kind == RK_OPERAND_UNSIGNED) {
        less = a.bits < b.bits;
        greater = a.bits > b.bits;
    }
    return (RkOperand){(equal && (atom == DW_OP_eq || atom == DW_OP_le || atom == DW_OP_ge)) ||
                       (less && (atom == DW_OP_lt || atom == DW_OP_le)) ||
                       (greater && (atom == DW_OP_gt || atom == DW_OP_ge)) ||
                       (!equal && atom == DW_OP_ne)};
}

static bool apply_to_reals(uint8_t atom, double a, double b, double *result)
{
    *result = atom == DW_OP_plus    ? a + b
              : atom == DW_OP_minus ? a - b
              : atom == DW_OP_mul   ? a * b
                                    : a / b;
    return atom == DW_OP_plus || atom == DW_OP_minus || atom == DW_OP_mul || atom == DW_OP_div;
}

// Of generic values, division is signed and the remainder is not.
static bool divide(uint8_t atom, RkOperand a, uint64_t b, uint64_t *result)
{
    bool is_signed =
        a.kind == RK_OPERAND_SIGNED || (a.kind == RK_OPERAND_GENERIC && atom == DW_OP_div);
    if (b == 0 || (is_signed && (int64_t)b == -1 && (int64_t)a.bits == INT64_MIN)) {
        return false;
    }
    if (atom == DW_OP_div) {
        *result = is_signed ? (uint64_t)((int64_t)a.bits / (int64_t)b) : a.bits / b;
    } else {
        *result = is_signed ? (uint64_t)((int64_t)a.bits % (int64_t)b) : a.bits % b;
    }
    return true;
}

// Extends the bits of @operand with its sign, or with zeros.
static uint64_t extend(RkOperand operand, RkOperandKind kind)
{
    operand.kind = operand.kind == RK_OPERAND_GENERIC ? RK_OPERAND_GENERIC : kind;
    return rk_operand_from_bits(operand, operand.bits).bits;
}

static bool apply_to_integers(uint8_t atom, RkOperand a, uint64_t b, uint64_t *result)
{
    switch (atom) {
    case DW_OP_plus:
        *result = a.bits + b;
        return true;
    case DW_OP_minus:
        *result = a.bits - b;
        return true;
    case DW_OP_mul:
        *result = a.bits * b;
        return true;
    case DW_OP_div:
    case DW_OP_mod:
        return divide(atom, a, b, result);
    case DW_OP_and:
        *result = a.bits & b;
        return true;
    case DW_OP_or:
        *result = a.bits | b;
        return true;
    case DW_OP_xor:
        *result = a.bits ^ b;
        return true;
    case DW_OP_shl:
        *result = b < 64 ? a.bits << b : 0;
        return true;
    case DW_OP_shr:
        *result = b < 64 ? extend(a, RK_OPERAND_UNSIGNED) >> b : 0;
        return true;
    case DW_OP_shra:
        *result = (int64_t)extend(a, RK_OPERAND_SIGNED) >> (b < 64 ? b : 63);
        return true;
    default:
        return false;
    }
}

bool rk_operand_apply_binary(uint8_t atom, RkOperand *a, RkOperand b)
{
    bool is_real = a->kind == RK_OPERAND_REAL;
    if (is_real != (b.kind == RK_OPERAND_REAL)) {
        return false;
    }
    uint64_t bits;
    double real;
    if (atom >= DW_OP_eq && atom <= DW_OP_ne) {
        *a = compare(atom, *a, b);
    } else if (is_real && apply_to_reals(atom, to_real(*a), to_real(b), &real)) {
        *a = from_real(*a, real);
    } else if (!is_real && apply_to_integers(atom, *a, b.bits, &bits)) {
        *a = rk_operand_from_bits(*a, bits);
    } else {
        return false;
    }
    return true;
}
