#include "common/model/float_hit.h"

const RkEnum rk_float_outcomes = RK_ENUM(FloatOutcome, "nan", "division-by-zero", "overflow");

static const RkEnum operations =
    RK_ENUM(FloatOperation, "add", "subtract", "multiply", "divide", "square-root", "narrow",
            "multiply-add", "multiply-subtract", "add-negated", "subtract-negated");

const RkSchema rk_float_lane_schema = RK_SCHEMA(
    FloatLane, RK_FIELD(RkFloatLane, index, U32),
    RK_FIELD(RkFloatLane, outcome, ENUM, .enumeration = &rk_float_outcomes),
    RK_FIELD(RkFloatLane, operation, ENUM, .enumeration = &operations),
    RK_FIELD(RkFloatLane, a, REAL), RK_FIELD(RkFloatLane, b, REAL), RK_FIELD(RkFloatLane, c, REAL));

const RkSchema rk_float_hit_schema =
    RK_SCHEMA(FloatHit, RK_FIELD(RkFloatHit, lanes, LIST, .schema = &rk_float_lane_schema),
              RK_FIELD(RkFloatHit, n_lanes, U32), RK_FIELD(RkFloatHit, is_single, BOOL),
              RK_FIELD(RkFloatHit, is_in_math_library, BOOL), RK_FIELD(RkFloatHit, function, TEXT));

void rk_float_hit_add_lane(RkFloatHit *hit, const RkFaultyLane *faulty)
{
    RkFloatOutcome outcome = faulty->exception == RK_FLOAT_INVALID    ? RK_FLOAT_MAKES_NAN
                             : faulty->exception == RK_FLOAT_OVERFLOW ? RK_FLOAT_OVERFLOWS
                                                                      : RK_FLOAT_DIVIDES_BY_ZERO;
    RkFloatLane *lane = rk_schema_list_add(&rk_float_lane_schema, &hit->lanes);
    *lane = (RkFloatLane){faulty->index,       outcome,
                          faulty->operation,   faulty->operands[0],
                          faulty->operands[1], faulty->operands[2]};
}
