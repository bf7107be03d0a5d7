/* edges.h: finds the line that writes just beside a block, where no guard page can be: before its
 * start, and in the bytes that alignment leaves after its end. The processor can watch four such
 * edges, so they are those of the newest blocks. */
#pragma once

#include "common/rank_interface/heap_layout.h"

#pragma GCC visibility push(hidden)

/** Watches the edges of the new @block, which has guard pages, if that can be afforded. */
void rk_heap_edges_watch(const RkHeapBlock *block);

/** Reports any write beside the block at @address, and stops watching it. */
void rk_heap_edges_release(uintptr_t address);

/** Reports the writes so far. Call it before looking for damage, which has no line. */
void rk_heap_edges_report(void);

/** Forgets the parent's watches, in a child of fork(). */
void rk_heap_edges_reset(void);

#pragma GCC visibility pop
