/* used_variables.h: the user's variables, such as $limit, in a rank's breakpoints.
 *
 * A filter and Python's hook are given their values as constants, and so must be renewed when one
 * has changed. */
#pragma once

#include "node/backend/inferior.h"

/** Renews those of @inferior's rank if needed. Call it before the rank runs on after a command. */
void rk_used_variables_check(RkInferior *inferior);
