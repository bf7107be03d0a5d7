/* rank_orders.h: finds out whether arrays differ only because a layout has the wrong order(). */
#pragma once

#include "front_end/compare/values.h"

/**
 * Compares @values under the other orders in which ranks can be numbered along their layouts' axes.
 * If all elements are equal under one, sets the text of each layout that was changed in @layouts,
 * and returns true. Layouts with more than four distributed axes are left as they are.
 */
bool rk_rank_orders_find_equal(const RkComparedValue values[2], RkTolerance tolerance,
                               char *layouts[2]);
