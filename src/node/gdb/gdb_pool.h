/* gdb_pool.h: fills a pool (backend/pool.h) with gdbs, and ends them.
 *
 * A plain gdb runs in non-stop mode, so that one rank can stop while its other ranks run. Within a
 * rank all threads stop and resume together, as they do in all-stop mode. */
#pragma once

#include "node/backend/pool.h"

/** Kills all ranks, and the gdbs. */
void rk_gdb_pool_kill(RkPool *pool);

/** Ends the gdbs, which let their ranks go on with no breakpoints in them. Frees @pool. */
void rk_gdb_pool_free(RkPool *pool);

/**
 * Begins to attach to @pid, or with a @core to open that. @program is the executable's path. The
 * inferior becomes stopped, or lost with the reason.
 */
RkInferior *rk_gdb_pool_add(RkPool *pool, uint32_t rank, pid_t pid, const char *program,
                            const char *core);
