/* transfers.h: checks a buffer that the kernel, another process or a network card is about to use.
 * They raise no signal at a guard page, but stop short, so that data would be lost unnoticed. */
#pragma once

#include "rank/heap/journal.h"
#include "rank/heap/sites.h"

#include <stddef.h>

#pragma GCC visibility push(hidden)

typedef struct {
    uintptr_t start;
    RkHeapBlock block; /* Its address is 0 if the buffer meets no guard page. */
    RkHeapError error;
} RkHeapTransfer;

/** Opens the guard pages that the @bytes at @buffer run into. Costs a system call for 64 KiB. */
RkHeapTransfer rk_heap_transfer_begin(const void *buffer, size_t bytes);

/** Reports it if the @bytes that were really used went outside the block. Keeps errno. */
void rk_heap_transfer_end(RkHeapTransfer *transfer, size_t bytes, RkHeapSighting sighting,
                          const RkCaller *caller);

#pragma GCC visibility pop
