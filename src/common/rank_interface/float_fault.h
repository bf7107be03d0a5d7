/* float_fault.h: what an SSE, AVX or AVX-512 instruction of x86-64 was about to compute when it
 * raised a floating-point exception.
 *
 * The processor raises the invalid exception for much that makes no NaN, such as a comparison, so
 * each lane is computed again here. This needs no library and allocates nothing, so that it can
 * also run in a rank's signal handler. */
#pragma once

#include "common/rank_interface/float_instruction.h"

#include <stddef.h>

/** These are the flags of MXCSR, and the masks of the x87 control word. */
typedef enum {
    RK_FLOAT_INVALID = 1 << 0,
    RK_FLOAT_DIVISION_BY_ZERO = 1 << 2,
    RK_FLOAT_OVERFLOW = 1 << 3,
    RK_FLOAT_CATCHABLE = RK_FLOAT_INVALID | RK_FLOAT_DIVISION_BY_ZERO | RK_FLOAT_OVERFLOW,
} RkFloatException;

enum {
    RK_MXCSR_MASK_SHIFT = 7, /* From an exception's flag to its mask. */
    RK_MAX_FLOAT_LANES = 16,
};

/** Returns the exceptions that are unmasked in @mxcsr, but masked in the x87 @control word. */
static inline __attribute__((always_inline)) unsigned rk_float_unmasked_for_sse(uint32_t mxcsr,
                                                                                uint16_t control)
{
    return ~mxcsr >> RK_MXCSR_MASK_SHIFT & control & RK_FLOAT_CATCHABLE;
}

/** A thread's registers at the instruction. */
typedef struct {
    uint64_t general[16]; /* In the order of their encoding: rax, rcx, rdx, rbx, rsp, rbp... */
    uint64_t pc, fs_base, gs_base;
    uint32_t mxcsr;
    uint8_t vectors[32][64];
    uint64_t masks[8];
    bool (*read)(uint64_t address, void *bytes, size_t size, void *data);
    void *data;
} RkFloatState;

/** A lane that makes a NaN from numbers, or an infinity from finite numbers. */
typedef struct {
    uint32_t index;
    RkFloatException exception;
    RkFloatOperation operation;
    double operands[3];
} RkFaultyLane;

typedef struct {
    uint32_t n_lanes; /* That the instruction has. */
    uint32_t element_bytes;
    uint32_t n_faulty;
    RkFaultyLane faulty[RK_MAX_FLOAT_LANES];
} RkFloatFault;

/** Tests whether the instruction in @code is arithmetic, and so may have a faulty lane. */
bool rk_float_code_is_arithmetic(const uint8_t code[RK_FLOAT_CODE_BYTES]);

/** Fills in mxcsr, the vectors and the masks from the @size bytes that FXSAVE or XSAVE stores. */
void rk_float_state_load(RkFloatState *state, const uint8_t *saved, size_t size);

/** Finds the lanes of the instruction in @code that raise one of @exceptions. May find none. */
RkFloatFault rk_float_fault_find(const uint8_t code[RK_FLOAT_CODE_BYTES], const RkFloatState *state,
                                 unsigned exceptions);
