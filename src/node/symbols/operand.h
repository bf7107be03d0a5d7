/* operand.h: a value on the stack of a DWARF expression, and the arithmetic on it. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RK_OPERAND_GENERIC, /* As wide as an address. Each operation has its own view of the sign. */
    RK_OPERAND_SIGNED,
    RK_OPERAND_UNSIGNED,
    RK_OPERAND_REAL,
} RkOperandKind;

typedef struct {
    uint64_t bits; /* A signed integer is extended to all of them. */
    RkOperandKind kind;
    unsigned size; /* In bytes, at most 8. Not set for a generic value. */
} RkOperand;

/** Makes @operand a zero of the base @type. Fails for one that does not fit. */
bool rk_operand_init(RkOperand *operand, Dwarf_Die *type);

/** Returns a value of the type of @like, made from the low bytes of @bits. */
RkOperand rk_operand_from_bits(RkOperand like, uint64_t bits);

/** Converts the value of @operand to the type of @like. */
bool rk_operand_convert(RkOperand *operand, RkOperand like);

/** Applies DW_OP_neg, DW_OP_abs or DW_OP_not. */
bool rk_operand_apply_unary(uint8_t atom, RkOperand *operand);

/** Sets @a to the result of `a atom b`. Fails for an operation that is not binary. */
bool rk_operand_apply_binary(uint8_t atom, RkOperand *a, RkOperand b);
