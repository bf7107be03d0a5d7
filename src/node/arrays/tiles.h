/* tiles.h: computes an element-wise expression, a tile at a time. */
#pragma once

#include "node/arrays/elementwise.h"

/** Finds the type and the axes of each part of @expression, whose operands have their values. */
bool rk_tiles_begin(RkElementwise *expression, RkArrayMemory memory, GError **error);

/** Puts the next @count elements of @expression into its tile. */
bool rk_tiles_compute(RkElementwise *expression, size_t count, GError **error);

/** Fails unless @a and @b have equal extents, or one of them is a single number. */
bool rk_tiles_check_extents(const RkElementwise *a, const RkElementwise *b, GError **error);
