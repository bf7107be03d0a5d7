/* plain_function.h: tells from its machine code that a function does no more than set variables. */
#pragma once

#include "node/target/arch.h"

/**
 * Tests whether the function at @address only moves and computes integers, on every path and in all
 * that it calls: it makes no system call, and calls no other library and nothing through a pointer.
 * Any instruction that is not known gives false, as does every function on AArch64.
 */
bool rk_function_is_plain(uint64_t address, RkCodeReader read, void *data);
