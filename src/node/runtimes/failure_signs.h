/* failure_signs.h: what a dying thread's stack says of why it dies. Pure functions of the model. */
#pragma once

#include "common/model/failure.h"
#include "common/model/stack.h"

/** The ways in which a rank is seen to end, of which a sign can be the cause. */
typedef enum {
    RK_EXPLAINS_EXIT = 1 << 0,
    RK_EXPLAINS_MPI_ABORT = 1 << 1,
    RK_EXPLAINS_SIGABRT = 1 << 2,
} RkExplains;

typedef struct {
    RkSignKind id;
    const char *functions; /* rk_text_matches() patterns. */
    RkExplains explains;
    RkVerdictKind kind; /* The kind that such a failure is given instead. */
    bool ends_job;      /* It has the launcher kill all ranks, so it also explains a kill. */
} RkFailureSign;

/** Returns the most specific sign in @stack, or NULL. */
const RkFailureSign *rk_stack_find_failure_sign(const RkStack *stack);

/** @stack is the one that has @sign. */
bool rk_failure_sign_explains(const RkFailureSign *sign, const RkStack *stack,
                              const RkFailure *failure);
