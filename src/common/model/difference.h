/* difference.h: where two runs first differ. Strings are interned. */
#pragma once

#include "common/model/json_fields.h"

/** In each pair, the first is of the run that is examined, and the second of the other. */
typedef struct {
    const char *kind; /* NULL if there is none. docs/compare.md lists the words. */
    uint32_t visit;
    const char *ranks[2], *at[2], *expression[2];
    const char *value[2]; /* The element's; or in words what that run has done instead. */

    /* Of a difference in values. */
    int64_t index; /* The element's offset; with a layout, in the whole array. */
    const char *subscripts, *field;
    int64_t n_differing, n_compared;
    const char *differing_ranks;
    double largest_error;
} RkDifference;

/** Returns JSON's null for none. */
json_t *rk_difference_to_json(const RkDifference *difference);
bool rk_difference_from_json(const json_t *json, RkDifference *difference, GError **error);

/** Returns "u[13] is 1.5 in rank 2, against 1.25; 3 of 100 elements differ, by at most 0.25". */
const char *rk_difference_describe(const RkDifference *difference);
