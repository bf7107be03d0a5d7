/* float_origin.h: judges a stopped thread's NaN or infinity by the stack that gdb gives. */
#pragma once

#include "node/backend/inferior.h"
#include "node/runtimes/float_purpose.h"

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
