/* foreign.h: blocks of the allocator underneath that are not in our table. They come from
 * __libc_malloc(), from an allocator's own functions such as mallocx(), or from here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/** Returns false only if no such block can start at @address. */
bool rk_heap_may_be_foreign(uintptr_t address);

/* These take none of our locks. They return NULL for lack of memory. */

/** @alignment is a power of two, or 0 for malloc's. */
void *rk_heap_foreign_allocate(size_t size, size_t alignment, bool is_zeroed);

/** Returns a block of @size that begins with the contents of @old, whose size is not known. */
void *rk_heap_foreign_copy(const void *old, size_t size);

#pragma GCC visibility pop
