/* plan.h: what an RkPatchPlan holds. */
#pragma once

#include "node/patcher/function_code.h"
#include "node/patcher/patcher.h"

enum {
    RK_JUMP_BYTES = 5,
    RK_SHORT_JUMP_BYTES = 2,
};

/** Instructions that follow one another, and that are entered only at the first. */
typedef struct {
    const RkInstruction *first;
    size_t count;
    size_t n_overwritten; /* Bytes. */
} RkRun;

struct RkPatchPlan {
    GArray *instructions;
    RkRun at_site, at_relay; /* The second may be empty. */
};
