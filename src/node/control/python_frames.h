/* python_frames.h: a stopped thread's Python frames among its native ones. They are read from its
 * memory, so this works without Rankle's hook in the interpreter. */
#pragma once

#include "node/control/native_frames.h"
#include "node/runtimes/python_threads.h"

typedef struct {
    RkFrame frame;
    RkNativeFrame native;        /* For a Python frame, the interpreter's frame that runs it. */
    int python_level;            /* Among Python's frames. -1 for a native frame. */
    const RkPythonFrame *python; /* NULL for a native frame, and for a traceback's. */
} RkMixedFrame;

typedef struct {
    GArray *frames;   /* RkMixedFrame, innermost first. */
    size_t n_earlier; /* See RkPostMortem. Only `down` leads to these frames. */
    bool has_python;
    bool has_threads;        /* Python has other threads than this one. */
    bool ends_in_users_code; /* The innermost frame is native, and the user's. */
    RkSnapshot *snapshot;    /* These two are what the Python frames were read from, or NULL. */
    RkPython *python;
} RkMixedStack;

RkMixedStack rk_mixed_stack_from_native(const RkNativeStack *native);

/** Reads the selected thread's stack. */
RkMixedStack rk_mixed_stack_read_selected(RkInferior *inferior);

/** Reads only the interpreter, if there is one, and no stack. The process may be running. */
RkMixedStack rk_mixed_stack_read_interpreter(const RkInferior *inferior);
void rk_mixed_stack_clear(RkMixedStack *stack);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkMixedStack, rk_mixed_stack_clear)

/** Returns the interned name that Python's threading module has for the stopped @thread, or NULL.
 */
const char *rk_python_read_thread_name(RkInferior *inferior, int thread);

/** Returns NULL if the selected frame is not in @stack. */
const RkMixedFrame *rk_mixed_stack_find_selected(const RkMixedStack *stack,
                                                 const RkInferior *inferior);

/** Returns the level of the innermost frame in which the interpreter runs Python code, or -1. */
int rk_native_stack_find_python(const RkNativeStack *stack);

/** Returns the level of the user's native frame that has called the selected Python frame, or 0. */
int rk_python_find_native_caller(RkInferior *inferior);

/** Tests whether the selected native frame has called Python, which has yet to return. */
bool rk_python_is_further_in(RkInferior *inferior);
