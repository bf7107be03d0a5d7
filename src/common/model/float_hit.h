/* float_hit.h: the arithmetic that has made a NaN or an infinity. */
#pragma once

#include "common/model/schema.h"
#include "common/rank_interface/float_fault.h"

typedef enum {
    RK_FLOAT_MAKES_NAN,
    RK_FLOAT_DIVIDES_BY_ZERO,
    RK_FLOAT_OVERFLOWS,
} RkFloatOutcome;

typedef struct {
    uint32_t index;
    RkFloatOutcome outcome;
    RkFloatOperation operation;
    double a, b, c;
} RkFloatLane;

typedef struct {
    GPtrArray *lanes; /* RkFloatLane: those that are caught. */
    uint32_t n_lanes; /* That the instruction has. */
    bool is_single;   /* The precision of the operands. */
    /* It is inside the math library, so the operands are that library's and not the user's. */
    bool is_in_math_library;
    const char *function; /* The one of that library that was called, or NULL. */
} RkFloatHit;

extern const RkEnum rk_float_outcomes;
extern const RkSchema rk_float_lane_schema, rk_float_hit_schema;

void rk_float_hit_add_lane(RkFloatHit *hit, const RkFaultyLane *faulty);
