#include "front_end/render/series.h"

#include <glib.h>
#include <math.h>

void rk_bin_add(RkBin *bin, double value)
{
    if (!isfinite(value)) {
        bin->has_other = true;
        return;
    }
    bin->low = bin->has_finite ? MIN(bin->low, value) : value;
    bin->high = bin->has_finite ? MAX(bin->high, value) : value;
    bin->has_finite = true;
}

void rk_bin_merge(RkBin *bin, const RkBin *other)
{
    if (other->has_finite) {
        rk_bin_add(bin, other->low);
        rk_bin_add(bin, other->high);
    }
    bin->has_other |= other->has_other;
}

RkBin *rk_series_at(RkSeries *series, uint32_t position)
{
    for (; position >> series->shift >= RK_N_BINS; series->shift++) {
        for (size_t i = 1; i < RK_N_BINS; i++) {
            RkBin moved = series->bins[i];
            series->bins[i] = (RkBin){0};
            rk_bin_merge(&series->bins[i / 2], &moved);
        }
    }
    series->last = MAX(series->last, position);
    return &series->bins[position >> series->shift];
}

bool rk_series_equal(const RkSeries *a, const RkSeries *b)
{
    bool are_equal = a->last == b->last;
    for (size_t i = 0; are_equal && i < RK_N_BINS; i++) {
        const RkBin *x = &a->bins[i], *y = &b->bins[i];
        are_equal = x->low == y->low && x->high == y->high && x->has_finite == y->has_finite &&
                    x->has_other == y->has_other;
    }
    return are_equal;
}
