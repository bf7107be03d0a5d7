/* evaluation.h: the first reading of a watched expression. It changes nothing; see read_only.h. */
#pragma once

#include "node/gdb/variable_objects.h"

/**
 * Evaluates the source of each of @roots, and reads its text.
 *
 * A root that fails is of the kind RK_VALUE_ERROR. It has a text only if it has failed because it
 * would have changed the program.
 */
void rk_roots_evaluate(const RkVarPool *pool, const GPtrArray *roots);
