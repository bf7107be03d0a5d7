/* host_memory.h: what is known of an address of the host's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Tests whether @address is in the heap, in a variable or on the calling thread's stack. */
bool rk_host_memory_is_plain(uintptr_t address);

bool rk_host_memory_is_readable(uintptr_t address);

/** Tests whether all of the range is mapped, with whatever protection. */
bool rk_host_memory_is_mapped(uintptr_t address, uintptr_t bytes);

/**
 * Tests whether @bytes from @address go past the heap block or global variable that holds the
 * address. If so, writes where that is into @words, as in "at offset 8 of a heap block of 9 bytes".
 */
bool rk_host_memory_is_overrun(uintptr_t address, uintptr_t bytes, char *words, size_t size);
