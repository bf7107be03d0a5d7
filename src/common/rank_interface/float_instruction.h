/* float_instruction.h: decodes the arithmetic instructions of SSE, AVX and AVX-512.
 * A general decoder is not at hand in a rank, nor in gdb. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RK_NO_REGISTER (-1)
#define RK_IN_MEMORY (-1)
#define RK_FLOAT_CODE_BYTES 32 /* More than the decoder reads of any bytes. */

/** The operands are called a, b and c. */
typedef enum {
    RK_FLOAT_ADD,
    RK_FLOAT_SUBTRACT,
    RK_FLOAT_MULTIPLY,
    RK_FLOAT_DIVIDE,
    RK_FLOAT_SQUARE_ROOT,
    RK_FLOAT_NARROW,            /* From double to single precision. */
    RK_FLOAT_MULTIPLY_ADD,      /* a * b + c */
    RK_FLOAT_MULTIPLY_SUBTRACT, /* a * b - c */
    RK_FLOAT_ADD_NEGATED,       /* c - a * b */
    RK_FLOAT_SUBTRACT_NEGATED,  /* -(a * b) - c */
} RkFloatOperation;

typedef struct {
    int base, index; /* General registers, or RK_NO_REGISTER. */
    unsigned scale;
    int64_t offset; /* With is_relative, from the start of the instruction. */
    bool is_relative, is_in_fs, is_in_gs, has_32_bits;
} RkFloatAddress;

typedef struct {
    RkFloatOperation operations[2]; /* Of the even lanes, and of the odd ones. */
    unsigned element_bytes, n_lanes, n_operands;
    int operands[3]; /* Vector registers, or RK_IN_MEMORY. */
    RkFloatAddress address;
    bool is_horizontal; /* A lane combines two neighbours in one operand. */
    bool is_broadcast;  /* One element in memory stands for all. */
    unsigned mask;      /* The register that chooses the lanes, or 0 for all. */
} RkFloatInstruction;

/** Returns false for any other instruction. */
bool rk_float_instruction_decode(const uint8_t code[RK_FLOAT_CODE_BYTES],
                                 RkFloatInstruction *instruction);

/** The opcode and the register fields of any instruction. What they mean depends on the opcode. */
typedef struct {
    unsigned map; /* 0 for an opcode of one byte, 1 for 0F, 2 for 0F 38, and 3 for 0F 3A. */
    uint8_t opcode;
    uint8_t prefix; /* 0x66, 0xf2, 0xf3 or 0. */
    bool is_legacy; /* It has neither VEX nor EVEX, and so no @second. */
    int reg, second;
    int rm; /* Or RK_IN_MEMORY. */
    unsigned mask, vector_bytes;
    bool is_evex, is_zeroing; /* The latter: lanes outside the mask become 0. */
    uint8_t immediate;        /* The byte after the operands. */
    unsigned n_bytes;         /* Up to that byte, if the instruction has a ModRM byte. */
} RkInstructionFields;

RkInstructionFields rk_instruction_read_fields(const uint8_t code[RK_FLOAT_CODE_BYTES]);
