/* journal.h: writes the log of common/rank_interface/nan_log.h. Safe in a trap's handler. */
#pragma once

#include "common/rank_interface/float_fault.h"
#include "common/rank_interface/nan_log.h"
#include "rank/nan/call_path.h"

/** Creates a log whose name begins with @stem. Returns false if it cannot. */
bool rk_nan_journal_open(const char *stem);

int64_t rk_nan_journal_now_us(void);

void rk_nan_journal_add_site(uint64_t site, const RkFloatFault *fault, const RkFaultyLane *lane,
                             const RkCallPath *path, int64_t time_us, bool may_be_unused);
void rk_nan_journal_add_count(uint64_t site, uint64_t count);

/** Writes each gap only once. */
void rk_nan_journal_add_gap(RkNanGap gap);
