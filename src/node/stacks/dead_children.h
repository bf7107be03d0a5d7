/* dead_children.h: the children of a live process that have ended badly. Those that it has waited
 * for are known only where Rankle's library is loaded. The others are zombies. */
#pragma once

#include "node/runtimes/waiter.h"
#include "node/stacks/child_log.h"
#include "node/symbols/module_cache.h"

/** Appends them to @deaths, as RkDeath: the zombies, and then the others from the newest on. */
void rk_list_dead_children(const RkSnapshot *snapshot, RkModuleCache *modules,
                           const RkChildLog *log, GArray *deaths);
