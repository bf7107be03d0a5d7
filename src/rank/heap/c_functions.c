/* c_functions.c: malloc() and its kin, which Fortran's ALLOCATE uses too. */
#include "rank/heap/functions.h"
#include "rank/heap/next.h"
#include "rank/heap/system.h"

#include <errno.h>
#include <malloc.h>

static size_t multiply(size_t count, size_t size)
{
    size_t product;
    return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

// glibc rounds an alignment up to a power of two.
static void *allocate_aligned(size_t alignment, size_t size, const RkCaller *caller)
{
    size_t power = 1;
    while (power < alignment && power <= SIZE_MAX / 2) {
        power *= 2;
    }
    return rk_heap_functions()->allocate(&(RkHeapRequest){size, power}, caller);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
RK_EXPORT void *malloc(size_t size)
{
    return rk_heap_functions()->allocate(&(RkHeapRequest){size}, RK_CALLER);
}

RK_EXPORT void *calloc(size_t count, size_t size)
{
    return rk_heap_functions()->allocate(&(RkHeapRequest){multiply(count, size), .is_zeroed = true},
                                         RK_CALLER);
}

RK_EXPORT void *realloc(void *block, size_t size)
{
    return rk_heap_functions()->reallocate(block, size, RK_CALLER);
}

RK_EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
    return rk_heap_functions()->reallocate(block, multiply(count, size), RK_CALLER);
}

RK_EXPORT void *memalign(size_t alignment, size_t size)
{
    return allocate_aligned(alignment, size, RK_CALLER);
}

RK_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return allocate_aligned(alignment, size, RK_CALLER);
}

RK_EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || alignment & (alignment - 1)) {
        return EINVAL;
    }
    void *made = allocate_aligned(alignment, size, RK_CALLER);
    if (made) {
        *block = made;
    }
    return made ? 0 : ENOMEM;
}

RK_EXPORT void *valloc(size_t size)
{
    return allocate_aligned(getpagesize(), size, RK_CALLER);
}

RK_EXPORT void *pvalloc(size_t size)
{
    size_t page = getpagesize();
    return allocate_aligned(page, multiply(size / page + (size % page != 0), page), RK_CALLER);
}

RK_EXPORT size_t malloc_usable_size(void *block)
{
    return rk_heap_functions()->usable_size(block);
}

RK_EXPORT void free(void *block)
{
    rk_heap_functions()->free(block, RK_HEAP_MALLOC, RK_CALLER);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

__attribute__((constructor)) static void redirect(void)
{
    rk_heap_redirect_glibc((const char *[]){"malloc", "calloc", "realloc", "reallocarray",
                                            "memalign", "aligned_alloc", "posix_memalign", "valloc",
                                            "pvalloc", "malloc_usable_size", "free", NULL});
}
