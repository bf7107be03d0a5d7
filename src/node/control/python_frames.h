/* python_frames.h: a stopped thread's Python frames among gdb's. They are read from its memory, so
 * this needs no hook. */
#pragma once

#include "node/gdb/gdb_pool.h"

typedef struct {
    RkFrame frame;
    int level;        /* gdb's; for a Python frame, that of the interpreter's under it. */
    int python_level; /* -1 for a native frame. */
} RkMixedFrame;

typedef struct {
    json_t *listed; /* gdb's frames. */
    GArray *frames; /* RkMixedFrame, innermost first. */
    bool has_python;
    bool has_threads;        /* Python has others. */
    bool ends_in_users_code; /* The innermost frame is native, and the user's. */
} RkMixedStack;

/** Reads the selected thread's stack. @listed are gdb's frames, or NULL to ask for them. */
RkMixedStack rk_mixed_stack_read(RkInferior *inferior, const json_t *listed);
void rk_mixed_stack_clear(RkMixedStack *stack);

/** Returns NULL if the selected frame is not in @stack. */
const RkMixedFrame *rk_mixed_stack_find_selected(const RkMixedStack *stack,
                                                 const RkInferior *inferior);

/** Returns the level of the innermost of gdb's @frames that runs Python code, or -1. */
int rk_python_find_evaluator(const json_t *frames);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkMixedStack, rk_mixed_stack_clear)

/** Returns gdb's level of the user's native code, if that has called the selected Python frame;
 * else 0. */
int rk_python_find_native_caller(RkInferior *inferior);

/** Tests whether the selected native frame has called Python, which has yet to return. */
bool rk_python_is_further_in(RkInferior *inferior);
