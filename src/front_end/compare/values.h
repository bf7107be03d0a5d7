/* values.h: compares a value of one run with a value of another, in bounded memory. */
#pragma once

#include "front_end/compare/distributed_array.h"
#include "front_end/compare/elements.h"

typedef struct {
    const RkRankValue *rank_values; /* At least one, in the order of their ranks. */
    size_t n_ranks;
    RkLayout layout;
    RkRankReader reader;
    /** Is told of data that are left out. @path leads from the value to them, as in "[2].index". */
    void (*omit)(uint32_t rank, const char *path, const RkOmission *omission, void *data);
    void *data;
} RkComparedValue;

/**
 * Fills in @difference, if there is one. With a layout on either side, arrays are compared as a
 * whole. Otherwise the ranks are paired in their order, and a rank without a counterpart is
 * compared with the other run's first. Fails, showing both shapes, if they cannot be compared.
 */
bool rk_values_compare(const RkComparedValue values[2], RkTolerance tolerance,
                       RkDifference *difference, GError **error);

/** Tests whether the arrays, of which one has a layout, can be compared in full and are equal. */
bool rk_values_are_equal(const RkComparedValue values[2], RkTolerance tolerance);
