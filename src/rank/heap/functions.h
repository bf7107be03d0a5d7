/* functions.h: what malloc() and its kin lead to. This is the one place that decides whether the
 * library records blocks. */
#pragma once

#include "rank/heap/allocator.h"
#include "rank/heap/next.h"

#pragma GCC visibility push(hidden)

/** Each is as allocator.h describes it. */
typedef struct {
    void *(*allocate)(const RkHeapRequest *request, const RkCaller *caller);
    void (*free)(void *pointer, RkHeapFamily family, const RkCaller *caller);
    void *(*reallocate)(void *pointer, size_t size, const RkCaller *caller);
    size_t (*usable_size)(void *pointer);
} RkHeapFunctions;

/** These give each call to the allocator underneath as it is, and record nothing. */
extern const RkHeapFunctions rk_heap_passing_functions;

/** A sanitizer's allocator is left alone. */
static inline __attribute__((always_inline)) const RkHeapFunctions *rk_heap_functions(void)
{
    static const RkHeapFunctions recording = {rk_heap_allocate, rk_heap_free, rk_heap_reallocate,
                                              rk_heap_usable_size};
    return rk_sanitizers_free ? &rk_heap_passing_functions : &recording;
}

#pragma GCC visibility pop
