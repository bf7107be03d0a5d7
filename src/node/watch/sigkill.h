/* sigkill.h: what can be learned about a SIGKILL, which names no sender. */
#pragma once

#include "common/model/report.h"
#include "node/watch/process_table.h"

/**
 * Adds the memory use of @job's ranks to @report. Call it at once: the kernel is about to free
 * their memory.
 */
void rk_sigkill_measure(const RkWatchedJob *job, RkReport *report);

/**
 * Adds to @report's one failure the other ranks that were killed at the same time, and whether
 * the OOM killer is the likely sender. @earlier_oom_kills is its count from a moment before.
 */
void rk_sigkill_explain(const RkWatchedJob *job, int64_t earlier_oom_kills, RkReport *report);
