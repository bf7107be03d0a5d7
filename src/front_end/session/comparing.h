/* comparing.h: what the user has defined for comparisons: tolerance, decompositions and scripts. */
#pragma once

#include "front_end/session/lockstep.h"

struct RkComparing {
    RkTolerance tolerance;
    GHashTable *layouts, *scripts; /* RkLayout and RkLockstep, by their names with the "$". */

    /* The definition that is being typed, up to its `end`. */
    char *open;         /* Its name, or NULL if there is none. */
    RkLockstep *script; /* NULL if it is a decomposition. */
    char *clauses[RK_N_CLAUSES];
};

RkComparing *rk_comparing_new(void);
void rk_comparing_free(RkComparing *comparing);

/** Tests whether lines are part of a `build` or `decomposition`, until `end`. */
bool rk_comparing_is_in_block(const RkComparing *comparing);
void rk_comparing_close_block(RkComparing *comparing);
