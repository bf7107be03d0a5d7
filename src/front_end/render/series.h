/* series.h: any number of values along an axis, in constant memory, for a plot.
 *
 * Neighbouring positions share a bin, which keeps their extremes, so that no spike is lost. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    RK_N_BINS = 256,
};

/** All zeros is an empty one. */
typedef struct {
    double low, high;
    bool has_finite, has_other; /* The latter is a NaN or an infinity. */
} RkBin;

/** All zeros is an empty one. */
typedef struct {
    unsigned shift; /* A position's bin is position >> shift. */
    uint32_t last;  /* The highest position. */
    RkBin bins[RK_N_BINS];
} RkSeries;

void rk_bin_add(RkBin *bin, double value);
void rk_bin_merge(RkBin *bin, const RkBin *other);

/** Returns the bin of @position, for the caller to add to. Bins are joined to make room for it. */
RkBin *rk_series_at(RkSeries *series, uint32_t position);

bool rk_series_equal(const RkSeries *a, const RkSeries *b);
