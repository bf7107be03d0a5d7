/* instruction_kind.h: what an instruction does with the values in vector registers. */
#pragma once

#include "common/rank_interface/float_instruction.h"

/** Unless it says otherwise, a kind writes the register reg, and leaves each lane in its place. */
typedef enum {
    RK_KIND_UNKNOWN,
    RK_KIND_INTEGER,    /* It neither jumps nor touches a vector register. */
    RK_KIND_JUMP,       /* Within the function. */
    RK_KIND_TEST,       /* It reads reg and rm, and writes no vector register. */
    RK_KIND_TO_GENERAL, /* From rm to a general register. */
    RK_KIND_VECTOR,     /* Any other use of a vector. */
    RK_KIND_MOVE,
    RK_KIND_STORE,        /* From reg to rm. */
    RK_KIND_HALF_STORE,   /* The same, of at most the lowest eight bytes. */
    RK_KIND_MASKED_STORE, /* The same, of the lanes that are negative in the second register. */
    RK_KIND_EXTRACT,      /* The same, of a part that changes its place. */
    RK_KIND_PERMUTE,      /* It rearranges rm. */
    RK_KIND_SHUFFLE,      /* It mixes its operands. */
    RK_KIND_ARITHMETIC,
    RK_KIND_CONVERT, /* Between single and double precision. */
    RK_KIND_TO_INTEGER,
    RK_KIND_COMPARE,
    RK_KIND_MIN_MAX,
    RK_KIND_AND,
    RK_KIND_AND_NOT, /* It inverts its first operand. */
    RK_KIND_OR,      /* Also exclusive or, and logic of three operands. */
    RK_KIND_BLEND,   /* It takes rm where its mask is set, and its first operand elsewhere. */
} RkInstructionKind;

/** The mask registers of AVX-512 are numbered from here. */
#define RK_FIRST_MASK_REGISTER 32

/** Also reads the instruction's @fields, and renumbers the operands that are mask registers. */
RkInstructionKind rk_instruction_classify(const uint8_t code[RK_FLOAT_CODE_BYTES],
                                          RkInstructionFields *fields);
