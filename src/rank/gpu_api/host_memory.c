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
static _Unwind_Ptr (*get_pc)(struct _Unwind_Context *context);

static bool has_unwinder(void)
{
    static _Atomic bool is_sought;
    if (!is_sought) {
        void *library = dlopen("libgcc_s.so.1", RTLD_LAZY);
        unwind = library ? rk_real_dlsym()(library, "_Unwind_Backtrace") : NULL;
        get_cfa = library ? rk_real_dlsym()(library, "_Unwind_GetCFA") : NULL;
        get_pc = library ? rk_real_dlsym()(library, "_Unwind_GetIP") : NULL;
        is_sought = true;
    }
    return unwind && get_cfa && get_pc;
}

typedef struct {
    uintptr_t address;
    uintptr_t start; // Of the frame.
    RkStackFrame frame;
    int depth;
} FrameSearch;

// A context has the pc of one frame, and the CFA of the frame that it has called.
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *data)
{
    FrameSearch *search = data;
    uintptr_t border = get_cfa(context);
    if (border > search->address) {
        search->frame.cfa = border;
        return _URC_END_OF_STACK;
    }
    search->start = border;
    search->frame.pc = (const char *)get_pc(context);
    return ++search->depth == MAX_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

// The frames of a coroutine or a signal handler may be on another stack.
bool rk_host_memory_find_frame(uintptr_t address, RkStackFrame *frame)
{
    FrameSearch search = {address};
    if (rk_thread_stack_holds(address) && has_unwinder()) {
        unwind(visit_frame, &search);
    }
    *frame = search.frame;
    return search.start && rk_thread_stack_holds(search.start) && frame->cfa &&
           rk_thread_stack_holds(frame->cfa);
}

bool rk_host_memory_is_overrun(uintptr_t address, uintptr_t bytes, char *words, size_t size)
{
    RkVariable buffer;
    if (rk_heap_find(address, &buffer.start, &buffer.size)) {
        return bytes > buffer.start + buffer.size - address &&
               rk_heap_is_current(buffer.start, buffer.size) &&
               snprintf(words, size, "at offset %zu of a heap block of %zu bytes",
                        (size_t)(address - buffer.start), (size_t)buffer.size);
    }
    if (!rk_variables_find(address, &buffer) || bytes <= buffer.start + buffer.size - address ||
        !rk_variables_are_current(address)) {
        return false;
    }
    bool is_mangled = *buffer.name == '_';
    return snprintf(words, size, "at offset %zu of a variable of %zu bytes%s%.80s",
                    (size_t)(address - buffer.start), (size_t)buffer.size, is_mangled ? "" : ", ",
                    is_mangled ? "" : buffer.name);
}
