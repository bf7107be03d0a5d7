/* elements.h: compares two elements, whose types need not be the same. */
#pragma once

#include "common/model/difference.h"
#include "common/model/shape.h"

/** Reals are equal if |a - b| <= absolute + relative * |b|, where b is the other run's. */
typedef struct {
    double absolute, relative;
} RkTolerance;

bool rk_tolerance_parse(const char *text, double *tolerance, GError **error);

/** Tests whether they have as many numbers and texts, in the same order. */
bool rk_elements_are_comparable(const RkShape *const shapes[2]);

/** Tests whether equal bytes are equal elements. */
bool rk_elements_are_alike(const RkShape *const shapes[2]);

/**
 * Returns whether they differ, and then raises @largest_error to theirs. If @described is set, it
 * is given their first field that differs, and its values.
 */
bool rk_elements_differ(const RkShape *const shapes[2], const char *const elements[2],
                        RkTolerance tolerance, double *largest_error, RkDifference *described);

/** Tests whether a real is rounded to the other's precision before they are compared. */
bool rk_elements_differ_in_precision(const RkShape *const shapes[2]);
