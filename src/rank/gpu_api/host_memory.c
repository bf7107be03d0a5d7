#include "rank/gpu_api/host_memory.h"

#include "rank/gpu_api/heap.h"
#include "rank/gpu_api/real_dlsym.h"
#include "rank/gpu_api/variables.h"
#include "rank/preload/thread_stack.h"

#include <errno.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/uio.h>
#include <unwind.h>

enum {
    MAX_FRAMES = 256,
};

bool rk_host_memory_is_plain(uintptr_t address)
{
    return (address >= getauxval(AT_PHDR) && address < (uintptr_t)sbrk(0)) ||
           rk_thread_stack_holds(address) ||
           rk_heap_find(address, &(uintptr_t){0}, &(uintptr_t){0}) ||
           (rk_variables_find(address, &(RkVariable){0}) && rk_variables_are_current(address));
}

bool rk_host_memory_is_readable(uintptr_t address)
{
    char byte;
    return process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1,
                            &(struct iovec){(void *)address, 1}, 1, 0) == 1;
}

// With MS_ASYNC, msync() does nothing but fail if the range has a hole.
bool rk_host_memory_is_mapped(uintptr_t address, uintptr_t bytes)
{
    uintptr_t page = address & -(uintptr_t)getpagesize();
    return bytes <= INTPTR_MAX &&
           (syscall(SYS_msync, page, address - page + bytes, MS_ASYNC) == 0 || errno != ENOMEM);
}

// These are in the library that backtrace() uses, which this one must not depend on.
static _Unwind_Reason_Code (*unwind)(_Unwind_Trace_Fn visit, void *data);
static _Unwind_Word (*get_cfa)(struct _Unwind_Context *context);

static bool has_unwinder(void)
{
    static _Atomic bool is_sought;
    if (!is_sought) {
        void *library = dlopen("libgcc_s.so.1", RTLD_LAZY);
        unwind = library ? rk_real_dlsym()(library, "_Unwind_Backtrace") : NULL;
        get_cfa = library ? rk_real_dlsym()(library, "_Unwind_GetCFA") : NULL;
        is_sought = true;
    }
    return unwind && get_cfa;
}

typedef struct {
    uintptr_t address;
    uintptr_t below, above; // The frames' ends that are nearest to it.
    int depth;
} FrameSearch;

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *data)
{
    FrameSearch *search = data;
    uintptr_t end = get_cfa(context);
    *(end <= search->address ? &search->below : &search->above) = end;
    return search->above || ++search->depth == MAX_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

// Returns the end of the frame that holds @address, or 0. No local variable goes past that. The
// frames of a coroutine or a signal handler may be on another stack.
static uintptr_t find_frame_end(uintptr_t address)
{
    FrameSearch search = {address};
    if (rk_thread_stack_holds(address) && has_unwinder()) {
        unwind(visit_frame, &search);
    }
    return search.below && rk_thread_stack_holds(search.below) && search.above &&
                   rk_thread_stack_holds(search.above)
               ? search.above
               : 0;
}

bool rk_host_memory_is_overrun(uintptr_t address, uintptr_t bytes, char *words, size_t size)
{
    RkVariable buffer;
    uintptr_t frame_end = find_frame_end(address);
    if (frame_end) {
        return bytes > frame_end - address &&
               snprintf(words, size, "of a local variable, whose whole stack frame ends after %zu",
                        (size_t)(frame_end - address));
    }
    if (rk_heap_find(address, &buffer.start, &buffer.size)) {
        return bytes > buffer.start + buffer.size - address &&
               snprintf(words, size, "at offset %zu of a heap block of %zu bytes",
                        (size_t)(address - buffer.start), (size_t)buffer.size);
    }
    return rk_variables_find(address, &buffer) && bytes > buffer.start + buffer.size - address &&
           rk_variables_are_current(address) &&
           snprintf(words, size, "at offset %zu of a variable of %zu bytes, %.80s",
                    (size_t)(address - buffer.start), (size_t)buffer.size, buffer.name);
}
