/* stuck_handler.h: finds a thread that has faulted or aborted, and stays in the signal's handler.
 * Its process has probably crashed, though it never ends. A handler that is at work does not count:
 * some recover from faults, and some only take long. */
#pragma once

#include "node/runtimes/waiter.h"
#include "node/stacks/fault_log.h"

typedef struct {
    RkFault fault; /* Its `tid` is 0 if no thread is in such a handler. */
    /* It waits for a lock that nothing will release. Any other wait may be for a signal, another
     * thread or rank, or a debugger. */
    bool is_hopeless;
} RkStuckHandler;

/** @views are the RkThreadViews of the live @snapshot, whose waits are known. */
RkStuckHandler rk_find_stuck_handler(const GArray *views, const RkSnapshot *snapshot,
                                     RkModuleCache *modules);
