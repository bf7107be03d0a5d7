/* callee.h: which function of another library a frame has called, by the machine code. That one
 * has no frame of its own if it has ended in a jump. */
#pragma once

#include "symbols/unwind.h"

/** Returns the function that @caller called, without its line; or NULL. Its module owns it. */
const RkFrame *rk_find_callee(RkModuleCache *modules, const RkSnapshot *snapshot,
                              const RkMachineFrame *caller);
