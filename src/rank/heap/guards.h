/* guards.h: gives a block pages of its own, between pages that fault when they are touched. Such a
 * region takes microseconds, a page or more, and two of the kernel's mappings, so there is a
 * budget. */
#pragma once

#include "rank/heap/journal.h"

#include <stddef.h>

#pragma GCC visibility push(hidden)

/** No block is guarded until this is called. */
void rk_heap_guards_open(RkHeapGuarding guarding, RkHeapEdge edge);

/**
 * If @block, whose size, alignment and site are set, is to have guard pages: gives it its address
 * and region, and returns true. Its memory is zeroed.
 */
bool rk_heap_guards_allocate(RkHeapBlock *block);

/** Tests whether @block is one of the first from a site of the user's, or from a misused one's. */
bool rk_heap_guards_has_first_claim(const RkHeapBlock *block);

/** Returns how many bytes of its pages lie before @block, and after it. */
size_t rk_heap_guards_room_before(const RkHeapBlock *block);
size_t rk_heap_guards_room_after(const RkHeapBlock *block);

/** Returns the length of the guard pages after each block, or 0 if no block gets any. */
size_t rk_heap_guards_bytes_after(void);

/** Makes the freed @block's pages fault, and gives back those of blocks that were freed earlier. */
void rk_heap_guards_free(const RkHeapBlock *block);

/** Gives back the pages of all freed blocks. Returns false if there were none. */
bool rk_heap_guards_flush(void);

/**
 * If a fault at @address is one of ours: sets @block, and the kind and offset of @error. Takes no
 * lock.
 */
bool rk_heap_guards_explain(uintptr_t address, RkHeapBlock *block, RkHeapError *error);

/** Lets the access to @address succeed. Returns false if the program had better crash. */
bool rk_heap_guards_admit(const RkHeapBlock *block, uintptr_t address);

#pragma GCC visibility pop
