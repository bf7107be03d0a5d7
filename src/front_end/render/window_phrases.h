/* window_phrases.h: words for waits on windows, and for partitioned sends that are not ready. */
#pragma once

#include "front_end/verdict/mpi_waits.h"

/** Returns "rank 3", or "all ranks" for RK_ANY. Interned. */
const char *rk_phrase_lock_target(int32_t target);

/**
 * Returns what rk_phrase_target() does for a lock, an epoch or a send that is not ready, and NULL
 * for other waits.
 */
char *rk_phrase_window_target(const RkMpiWait *wait, const char *awaited);
