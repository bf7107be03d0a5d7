/* gpu_faults.h: ends the ranks that go on after a fault on their GPU.
 *
 * Rankle's library in the rank does that at once (rank/gpu_dumps). This is for a rank whose dump
 * is not written through the C library's close(), or by another process. */
#pragma once

#include "node/watch/process_table.h"

/** Call regularly. @folder has the run's dumps. @spared may be NULL. */
void rk_gpu_faults_end_ranks(const RkProcessTable *table, const char *folder,
                             const RkWatched *spared);
