/* failure_signs.h: what a dying thread's stack says of why it dies. Pure functions of the model. */
#pragma once

#include "common/model/stack.h"

typedef struct {
    const char *functions;   /* rk_text_matches() patterns. */
    const char *explains;    /* The kinds of failure, or the signals, that it can cause. */
    const char *kind;        /* The kind that such a failure is given instead. */
    const char *description; /* Completes "rank 3 ...". */
    const char *advice;
    bool ends_job; /* It has the launcher kill all ranks, so it also explains a kill. */
} RkFailureSign;

/** Returns the most specific sign in @stack, or NULL. */
const RkFailureSign *rk_stack_find_failure_sign(const RkStack *stack);
