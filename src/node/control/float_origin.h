/* float_origin.h: on whose behalf a thread makes a NaN or an infinity, by its stack.
 *
 * A library that computes with the user's numbers, such as libm, BLAS or NumPy, makes the user's
 * NaNs. Others make some on purpose: to raise a flag, to test the processor, or to mean "unknown".
 */
#pragma once

#include "node/backend/inferior.h"

typedef enum {
    RK_FLOAT_NOT_MEANT,
    RK_FLOAT_MEANT,        /* By a library, this time. */
    RK_FLOAT_ALWAYS_MEANT, /* Whenever that instruction makes one. */
} RkFloatPurpose;

typedef struct {
    RkFloatPurpose purpose;
    uint64_t caller; /* Unless this is 0, it is always meant only if it returns there. */
    int level;       /* Of the user's innermost native frame. */
    bool is_in_math_library;
    const char *function; /* The one of that library that was called. Interned, or NULL. */
} RkFloatOrigin;

/** @innermost is the frame in which @thread has stopped. */
RkFloatOrigin rk_float_origin_find(RkInferior *inferior, int thread,
                                   const RkNativeFrame *innermost);
