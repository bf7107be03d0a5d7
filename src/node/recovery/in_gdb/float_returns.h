/* float_returns.h: regains control after the program has set its floating-point masks.
 *
 * A function such as fesetenv() would turn the catchpoints off unnoticed. So its `ret` is replaced
 * by an int3 that gdb does not know of. The library carries the `ret` out, and resuming the thread
 * unmasks the exceptions again (float_traps.h). */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

void rk_float_returns_add(RkTracedProcess *process, uint64_t address);

/** Restores the code. */
void rk_float_returns_remove_all(const RkTracedProcess *process);

/**
 * If the new stop is at such an int3, returns from the function. Returns true if gdb must not see
 * the stop; under a single step, it is made the end of that step.
 */
bool rk_float_returns_take_stop(RkGdbTracee *tracee);
