/* stuck_handler.h: finds a thread that has faulted or aborted, and hangs in the signal's handler.
 * Its process has crashed, though it never ends. A handler that may yet go on does not count: some
 * recover from faults, and some only take long. */
#pragma once

#include "node/runtimes/waiter.h"
#include "node/stacks/fault_log.h"

/**
 * Returns the fault of such a thread among @views, the RkThreadViews of the live @snapshot, whose
 * waits are known. Its `tid` is 0 if there is none.
 */
RkFault rk_find_stuck_handler(const GArray *views, const RkSnapshot *snapshot,
                              RkModuleCache *modules);
