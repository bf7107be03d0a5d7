/* endless_loop.h: tells from its machine code that a loop has no way out. */
#pragma once

#include "node/target/arch.h"

/**
 * Tests whether @pc is in `for (;;);`, or is the return address in `for (;;) sleep(1);` or a like
 * loop of one call. Always false on AArch64.
 */
bool rk_is_in_endless_loop(uint64_t pc, RkCodeReader read, void *data);
