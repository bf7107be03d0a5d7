/* heap.h: the live blocks of malloc() and its relatives, which this library wraps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Finds the block that holds @address. Its size is the one that the program asked for. */
bool rk_heap_find(uintptr_t address, uintptr_t *start, uintptr_t *size);

/**
 * Tests whether the allocator still seems to have a block that has been found. A library that is
 * loaded with RTLD_DEEPBIND, or that looks free() up in the C library, frees blocks unseen.
 */
bool rk_heap_is_current(uintptr_t start, uintptr_t size);
