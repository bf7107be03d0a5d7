/* trim_waits.h: leaves out the threads that take no part in any wait. Threads at work stand at ever
 * different lines, and would keep alike ranks from sharing an entry. */
#pragma once

#include "common/model/thread_wait.h"

/**
 * Trims the RkRankWaits in @ranks, which have one rank each, and corrects the positions in them.
 * One nameless thread stands for those of a rank's own process that could act.
 */
void rk_trim_thread_waits(const GPtrArray *ranks);
