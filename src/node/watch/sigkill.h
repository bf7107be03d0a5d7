/* sigkill.h: what can be told of a SIGKILL, which names no sender. */
#pragma once

#include "common/model/report.h"
#include "node/watch/process_table.h"

/** Returns how many processes the OOM killer has ended on this host, or -1. */
int64_t rk_count_oom_kills(void);

/** Adds the memory of @job's ranks to @report. Call it first: the kernel is about to take it. */
void rk_sigkill_measure(const RkWatchedJob *job, RkReport *report);

/**
 * Completes @report's one failure: with the other ranks that were killed with it, and with whether
 * the OOM killer is the likely sender. That had made @earlier_oom_kills a moment ago.
 */
void rk_sigkill_explain(const RkWatchedJob *job, int64_t earlier_oom_kills, RkReport *report);
