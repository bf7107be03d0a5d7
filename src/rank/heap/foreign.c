#include "rank/heap/foreign.h"

#include "rank/heap/next.h"
#include "rank/heap/system.h"
#include "rank/preload/loaded_objects.h"

#include <string.h>
#include <sys/auxv.h>

enum {
    GLIBC_ALIGNMENT = 16,
    // Linux maps nothing else this near to the top of the main thread's stack.
    SURE_STACK_BYTES = 64 << 20,
};

// glibc has the size of its chunk in the word before it, with three flags.
static bool may_be_glibcs(uintptr_t address)
{
    if (address % GLIBC_ALIGNMENT || !rk_heap_is_readable(address - sizeof(size_t))) {
        return false;
    }
    size_t word = ((const size_t *)address)[-1], bytes = word & ~(size_t)7;
    bool is_mapped = word & 2;
    if (bytes < 32 || bytes % 16 || bytes >> 40) {
        return false;
    }
    // The next chunk has a flag that says that this one is in use.
    uintptr_t next_word = address + bytes - sizeof(size_t);
    return is_mapped ? bytes % getpagesize() == 0
                     : rk_heap_is_readable(next_word) && *(const size_t *)next_word & 1;
}

// An allocator in a library may hand out static memory of its own, but not the program's.
static bool find_in_program(const RkObject *object, void *data)
{
    uintptr_t *address = data;
    *address = rk_object_find_segment(object, PT_LOAD, *address) ? *address : 0;
    return true;
}

static bool is_static(uintptr_t address)
{
    rk_heap_hold_off_forks();
    rk_objects_visit(find_in_program, &address);
    rk_heap_allow_forks();
    return address != 0;
}

// The kernel puts the bytes of AT_RANDOM above the main thread's first frame.
static bool is_in_main_stack(uintptr_t address)
{
    return getauxval(AT_RANDOM) - address < SURE_STACK_BYTES;
}

bool rk_heap_may_be_foreign(uintptr_t address)
{
    if (rk_heap_next_allocator()->is_glibcs) {
        return may_be_glibcs(address);
    }
    return !is_in_main_stack(address) && rk_heap_is_readable(address) && !is_static(address);
}

void *rk_heap_foreign_allocate(size_t size, size_t alignment, bool is_zeroed)
{
    const RkAllocator *next = rk_heap_next_allocator();
    if (alignment <= sizeof(void *)) {
        return is_zeroed ? next->calloc(1, size) : next->malloc(size);
    }
    void *block = NULL;
    return next->posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

// What lies after the old block's end is copied too, as far as it can be read. That does no harm,
// since realloc() leaves those bytes unspecified.
void *rk_heap_foreign_copy(const void *old, size_t size)
{
    void *block = rk_heap_next_allocator()->malloc(size);
    uintptr_t start = (uintptr_t)old, end = start, page = getpagesize();
    while (block && end - start < size && rk_heap_is_readable(end)) {
        end = (end + page) & -page;
    }
    return block ? memmove(block, old, end - start < size ? end - start : size) : NULL;
}
