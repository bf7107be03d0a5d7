#include "rank/buffers/stack_frame.h"

#include "rank/buffers/real_dlsym.h"
#include "rank/preload/thread_stack.h"

#include <unwind.h>

enum {
    MAX_FRAMES = 256,
};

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
bool rk_stack_frame_find(uintptr_t address, RkStackFrame *frame)
{
    FrameSearch search = {address};
    if (rk_thread_stack_holds(address) && has_unwinder()) {
        unwind(visit_frame, &search);
    }
    *frame = search.frame;
    return search.start && rk_thread_stack_holds(search.start) && frame->cfa &&
           rk_thread_stack_holds(frame->cfa);
}
