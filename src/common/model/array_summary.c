#include "common/model/array_summary.h"

#include "common/model/shape.h"

const RkEnum rk_array_gap_enum =
    RK_ENUM(ArrayGap, "", "no-data", "on-device", "layout", "unreadable", "too-large");

// clang-format off
const RkSchema rk_array_summary_schema = RK_SCHEMA(ArraySummary,
    RK_FIELD(RkArraySummary, type, TEXT, true),
    RK_FIELD(RkArraySummary, device, TEXT, true),
    RK_FIELD(RkArraySummary, axes, LIST, .schema = &rk_axis_schema),
    RK_FIELD(RkArraySummary, gap, ENUM, .enumeration = &rk_array_gap_enum),
    RK_FIELD(RkArraySummary, min, STRING),
    RK_FIELD(RkArraySummary, max, STRING),
    RK_FIELD(RkArraySummary, counts_nans, BOOL),
    RK_FIELD(RkArraySummary, n_nans, I64),
    RK_FIELD(RkArraySummary, is_sparse, BOOL),
    RK_FIELD(RkArraySummary, n_stored, I64),
    RK_FIELD(RkArraySummary, digest, ADDRESS));
// clang-format on

void rk_array_summary_free(RkArraySummary *summary)
{
    rk_schema_free(&rk_array_summary_schema, summary);
}
