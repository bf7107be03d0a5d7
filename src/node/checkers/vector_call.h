/* vector_call.h: tells whether a call of a vector math function is under a guard.
 *
 * A compiler makes `where (x > 0) y = log(x)` a call for all lanes, and selects afterwards. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Tests whether the x86-64 code at @return_address compares or selects lanes before it jumps. */
bool rk_vector_call_is_guarded(uint64_t return_address,
                               bool (*read)(uint64_t address, void *bytes, size_t size, void *data),
                               void *data);
