/* array_summary.h: what a tensor or a NumPy array holds, in a few numbers. */
#pragma once

#include "common/model/schema.h"

/** Why an array's elements are not known. */
typedef enum {
    RK_ARRAY_GAP_NONE,
    RK_ARRAY_GAP_NO_DATA, /* It has no storage, as on PyTorch's device "meta". */
    RK_ARRAY_GAP_ON_DEVICE,
    RK_ARRAY_GAP_LAYOUT, /* They are not stored by strides, or their type is unknown. */
    RK_ARRAY_GAP_UNREADABLE,
    RK_ARRAY_GAP_TOO_LARGE,
} RkArrayGap;

typedef struct {
    const char *type, *device; /* Such as "float32" and "cpu". Interned. */
    GPtrArray *axes;           /* RkAxis, with only their counts. */
    RkArrayGap gap;            /* Unless that is none, the fields below are 0. */
    char *min, *max;           /* NaNs aside. NULL if there is none, or the type has no order. */
    bool counts_nans;          /* Its type has NaNs. */
    int64_t n_nans;
    bool is_sparse; /* The numbers above are of its @n_stored values. */
    int64_t n_stored;
    uint64_t digest; /* Of all elements and their positions, whatever the strides. */
} RkArraySummary;

extern const RkEnum rk_array_gap_enum;
extern const RkSchema rk_array_summary_schema;

void rk_array_summary_free(RkArraySummary *summary);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkArraySummary, rk_array_summary_free)
