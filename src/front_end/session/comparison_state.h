/* comparison_state.h: what the user has defined for comparisons: tolerance, decompositions and
 * scripts. */
#pragma once

#include "front_end/session/lockstep.h"

struct RkComparisonState {
    RkTolerance tolerance;
    GHashTable *layouts, *scripts; /* RkLayout and RkLockstep, by their names with the "$". */

    /* The definition that is being typed, up to its `end`. */
    char *open;         /* Its name, or NULL if there is none. */
    RkLockstep *script; /* NULL if it is a decomposition. */
    char *clauses[RK_N_CLAUSES];
};

RkComparisonState *rk_comparison_state_new(void);
void rk_comparison_state_free(RkComparisonState *comparing);

/** Tests whether lines are part of a `build` or `decomposition`, until `end`. */
bool rk_comparison_state_is_in_block(const RkComparisonState *comparing);
void rk_comparison_state_close_block(RkComparisonState *comparing);
