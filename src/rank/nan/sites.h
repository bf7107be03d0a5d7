/* sites.h: counts the faulty lanes of each call path, in a table of fixed size.
 *
 * Forked children share the table, so the rank reports the counts of a child that leaves by
 * _exit(). Counts are also logged as they grow, for a rank that is killed. */
#pragma once

#include "common/rank_interface/float_fault.h"
#include "rank/nan/call_path.h"

/** Returns false if there is no memory for the table. */
bool rk_nan_sites_open(void);

/** Counts one @lane of @fault, which happened at @time_us. */
void rk_nan_sites_add(const RkFloatFault *fault, const RkFaultyLane *lane, const RkCallPath *path,
                      int64_t time_us, bool may_be_unused);

/** Brings the counts in the log up to date. */
void rk_nan_sites_flush(void);
