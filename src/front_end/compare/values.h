/* values.h: compares a value of one run with a value of another, in bounded memory. */
#pragma once

#include "common/model/labels.h"
#include "front_end/compare/distributed_array.h"
#include "front_end/compare/elements.h"

typedef struct {
    const RkPiece *pieces; /* At least one, in the order of their ranks. */
    size_t n_pieces;
    RkLayout layout;
    RkPieceReader reader;
    const char *name;  /* Its expression. */
    RkLabels *omitted; /* Takes a clause on all that is left out of it, by rank. */
} RkValue;

/**
 * Fills in @difference, if there is one. With a layout on either side, arrays are compared as a
 * whole. Otherwise each rank is compared with its like, or where the counts differ with the other
 * run's first. Fails, showing both shapes, if they cannot be compared.
 */
bool rk_values_compare(const RkValue values[2], RkTolerance tolerance, RkDifference *difference,
                       GError **error);
