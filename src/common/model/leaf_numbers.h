/* leaf_numbers.h: reads and prints the number that an RkLeaf describes. */
#pragma once

#include "common/model/shape.h"

/** Returns the number whose bytes are @at. A long double holds every kind exactly. */
long double rk_leaf_load(const RkLeaf *leaf, const char *at);

/** Gives the number at @at, which is no bit field and has at most 8 bytes, the opposite sign. */
void rk_leaf_negate(const RkLeaf *leaf, char *at);

/** Prints @value, a number of @leaf's kind, with the fewest digits that give it back. */
char *rk_leaf_format(const RkLeaf *leaf, long double value);
