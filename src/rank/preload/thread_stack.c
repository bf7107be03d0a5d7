#include "rank/preload/thread_stack.h"

#include <errno.h>

enum {
    PAGES_AT_ONCE = 256,
};

_Thread_local RkThreadStack rk_thread_stack;

static void find_bounds(RkThreadStack *stack)
{
    pthread_attr_t attributes;
    void *low;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        if (pthread_attr_getstack(&attributes, &low, &size) == 0) {
            stack->limit = (uintptr_t)low;
            stack->low = stack->high = stack->limit + size;
        }
        pthread_attr_destroy(&attributes);
    }
    stack->is_sought = true;
}

// The main thread's bounds say only how far its stack could grow. Under `ulimit -s unlimited` the
// heap grows into the same range. mincore() serves only to fail if a range has a hole.
bool rk_thread_stack_extend(uintptr_t address)
{
    RkThreadStack *stack = &rk_thread_stack;
    int saved_errno = errno;
    if (!stack->is_sought) {
        find_bounds(stack);
    }
    uintptr_t page_bytes = (uintptr_t)getpagesize(), page = address & -page_bytes;
    while (address >= stack->limit && address < stack->low) {
        unsigned char residence[PAGES_AT_ONCE];
        uintptr_t end = stack->low & -page_bytes, most = sizeof residence * page_bytes;
        uintptr_t start = end - page > most ? end - most : page;
        if (syscall(SYS_mincore, start, end - start, residence) == 0) {
            stack->low = start > stack->limit ? start : stack->limit;
        } else {
            stack->limit = page + page_bytes;
        }
    }
    errno = saved_errno;
    return address >= stack->low && address < stack->high;
}
