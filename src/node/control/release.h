/* release.h: detaches from processes, which then run on with nothing of the debugger's in them. */
#pragma once

#include "node/backend/pool.h"

/** Releases @ranks, a list of ranks' own processes, and their workers. Those that fail say why. */
void rk_release_ranks(const GPtrArray *ranks, RkAnswers *answers);

/** Releases @worker, and forgets it. */
void rk_release_worker(RkInferior *worker);

/** Forgets those of @rank's workers that have ended. If @rank has ended, releases the others. */
void rk_release_stray_workers(RkInferior *rank);
