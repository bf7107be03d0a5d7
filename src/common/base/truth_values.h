/* truth_values.h: tests a condition in C, C++, Fortran or Python without knowing which it is in. */
#pragma once

#include <stdbool.h>

/** Returns the opposite of @condition as a comparison, whatever the type of @condition. */
char *rk_truth_negate(const char *condition);

/** Tests whether the @value that gdb or Python has printed for a comparison is true. */
bool rk_truth_parse(const char *value);
