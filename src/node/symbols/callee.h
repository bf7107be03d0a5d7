/* callee.h: which function of another library a frame has called, by the machine code. That one
 * has no frame of its own if it has ended in a jump. */
#pragma once

#include "node/symbols/unwind.h"

/** Returns the function that @caller called, without its line; or NULL. Its module owns it. */
const RkFrame *rk_find_callee(RkModuleCache *modules, const RkSnapshot *snapshot,
                              const RkMachineFrame *caller);

/** Returns the address in memory of that function, or 0. */
uint64_t rk_find_imported_callee(const RkSnapshot *snapshot, const RkMachineFrame *caller);

/** An RkCodeReader whose data is an RkModule. */
bool rk_read_module_code(uint64_t address, void *buffer, size_t size, void *module);
