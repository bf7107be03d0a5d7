/* reduction.h: the functions that make one value of an array, as Fortran defines them. */
#pragma once

#include "node/arrays/elementwise.h"

typedef enum {
    RK_REDUCE_NONE,
    RK_REDUCE_ANY,
    RK_REDUCE_ALL,
    RK_REDUCE_COUNT,
    RK_REDUCE_SUM,
    RK_REDUCE_MINVAL,
    RK_REDUCE_MAXVAL,
    RK_REDUCE_MINLOC,
    RK_REDUCE_MAXLOC,
} RkReduction;

RkReduction rk_reduction_find(const RkToken *name);

typedef struct {
    RkNumberType type;
    RkNumber real, imaginary; /* The value. That of any or all is 0 or 1. */

    /* Of the least or greatest element: its position from 0 along each axis, the fastest first; or
     * -1 along each if no element counts. */
    size_t n_axes;
    int64_t position[RK_MAX_DIMENSIONS];
} RkReduced;

/**
 * Reduces the elements of @values for which @mask holds, or all if that is NULL. The operands of
 * both have their values.
 *
 * The least and the greatest are never a NaN, unless all elements are. Of equal ones the first
 * counts. The greatest of a test is the first element for which it holds.
 */
bool rk_reduce(RkReduction reduction, RkElementwise *values, RkElementwise *mask,
               RkArrayMemory memory, RkReduced *result, GError **error);
