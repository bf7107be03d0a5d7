#include "rank/heap/functions.h"

#include "rank/heap/foreign.h"

static void *pass_allocation(const RkHeapRequest *request,
                             const RkCaller *caller __attribute__((unused)))
{
    return rk_heap_foreign_allocate(request->size, request->alignment, request->is_zeroed);
}

static void pass_free(void *pointer, RkHeapFamily family __attribute__((unused)),
                      const RkCaller *caller __attribute__((unused)))
{
    if (pointer) {
        rk_heap_next_allocator()->free(pointer);
    }
}

static void *pass_reallocation(void *pointer, size_t size,
                               const RkCaller *caller __attribute__((unused)))
{
    return rk_heap_next_allocator()->realloc(pointer, size);
}

static size_t pass_usable_size(void *pointer)
{
    return pointer ? rk_heap_next_allocator()->malloc_usable_size(pointer) : 0;
}

const RkHeapFunctions rk_heap_passing_functions = {pass_allocation, pass_free, pass_reallocation,
                                                   pass_usable_size};
