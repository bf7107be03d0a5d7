/* causes.h: the words for each reason why code cannot be debugged, and for its cure. Each function
 * appends an RkFinding to @findings, unless that has an equal one. */
#pragma once

#include "node/doctor/binary.h"

/** @binary and @remedy may be NULL. */
void rk_cause_add(GArray *findings, const char *kind, const RkBinary *binary, const char *remedy,
                  const char *format, ...) G_GNUC_PRINTF(5, 6);

const char *rk_remedy_for_no_lines(const RkBinary *binary);

/** @binary has no line tables, or none for @what; with NULL, for some of its files. */
void rk_cause_no_lines(GArray *findings, const RkBinary *binary, const char *what);

/** The source @file is newer than @binary, and so are @n_more others. */
void rk_cause_stale(GArray *findings, const RkBinary *binary, const char *file, size_t n_more);

/** @binary has kernels without lines: those of @file, or with NULL all. */
void rk_cause_no_device_lines(GArray *findings, const RkBinary *binary, const char *file);

/** If one of @others is a newer build of @loaded, says so and returns true. */
bool rk_cause_other_copy(GArray *findings, const RkBinary *loaded, const GPtrArray *others);
