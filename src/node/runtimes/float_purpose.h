/* float_purpose.h: on whose behalf a thread makes a NaN or an infinity, by its stack.
 *
 * A library that computes with the user's numbers, such as libm, BLAS or NumPy, makes the user's
 * NaNs. Others make some on purpose: to raise a flag, to test the processor, or to mean "unknown".
 */
#pragma once

#include "common/model/frame.h"

typedef enum {
    RK_FLOAT_NOT_MEANT,
    RK_FLOAT_MEANT,        /* By a library, this time. */
    RK_FLOAT_ALWAYS_MEANT, /* Whenever that instruction makes one. */
} RkFloatPurpose;

typedef struct {
    const GArray *frames; /* RkFrame, innermost first. There is at least one. */
    size_t users;         /* The index of the user's innermost frame, or of the best there is. */
    /** Returns the interned name of the import that the frame @caller has called, or NULL. */
    const char *(*name_import)(size_t caller, void *data);
    void *data;
} RkFloatStack;

typedef struct {
    RkFloatPurpose purpose;
    size_t caller;        /* Unless this is 0, it is always meant only if called from that frame. */
    size_t n_in_math;     /* How many of the innermost frames are the math library's. */
    const char *function; /* The one of that library that was called. Interned, or NULL. */
} RkFloatJudgement;

RkFloatJudgement rk_float_stack_judge(const RkFloatStack *stack);

/** Tests whether all that @function makes is meant, even where it is built as the user's code. */
bool rk_float_function_means_it(const char *function);
