/* allocator.h: allocates and frees checked blocks. The memory is from the allocator that the
 * program would have had, except for blocks with guard pages.
 *
 * A signal handler that calls printf() or exit() may come here while its own thread holds one of
 * our locks. It must not wait for that lock, so it gets foreign blocks, and frees nothing. */
#pragma once

#include "rank/heap/sites.h"

#pragma GCC visibility push(hidden)

typedef struct {
    size_t size;
    size_t alignment; /* A power of two, or 0 for malloc's. */
    RkHeapFamily family;
    bool is_zeroed;
} RkHeapRequest;

/** Sets errno if it returns NULL, and otherwise keeps it. */
void *rk_heap_allocate(const RkHeapRequest *request, const RkCaller *caller);

/** Reports a @pointer that must not be freed, and leaves it alone. Keeps errno. */
void rk_heap_free(void *pointer, RkHeapFamily family, const RkCaller *caller);

void *rk_heap_reallocate(void *pointer, size_t size, const RkCaller *caller);

/** Returns the size that was asked for, since the program may use all that it is told of. */
size_t rk_heap_usable_size(void *pointer);

#pragma GCC visibility pop
