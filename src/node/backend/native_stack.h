/* native_stack.h: a thread's frames as the back end reports them. control/native_frames.h reads
 * them, and makes RkFrames of them. */
#pragma once

#include "node/backend/backend.h"

/** No more frames of a stack are listed. */
#define RK_MAX_LISTED_FRAMES 256

/** A plain value. Its texts are interned, and NULL if unknown. */
typedef struct {
    int level; /* 0 for the innermost. */
    uint64_t address;
    const char *function;  /* Without its parameters. */
    const char *signature; /* As the debugger has printed it. */
    const char *file;
    uint32_t line;
    /* The address of a method's object or of a lambda's closure. Only a stop's frame has it. */
    uint64_t object;
} RkNativeFrame;

typedef struct {
    RkInferior *inferior;
    int thread;
    GArray *frames; /* RkNativeFrame, innermost first. Empty if they could not be read. */

    /* Either of these shortens the list, so that the symbols of the libraries further out need not
     * be read. That takes seconds for a library as large as PyTorch's. */
    bool
        ends_without_symbols; /* Its last frame is the first in a library that has not been read. */
    uint64_t last_address;    /* Its last frame is the first at this address, if there is one. */

    /* Nobody will ask the debugger about these frames, so it need not know their symbols. */
    bool may_skip_symbols;
} RkNativeStack;

/** Returns a stack with no frames yet. */
RkNativeStack *rk_native_stack_new(RkInferior *inferior, int thread);
void rk_native_stack_free(RkNativeStack *stack);

/** Returns a list that owns such a stack for the selected thread of each of @inferiors. */
GPtrArray *rk_native_stacks_new(const GPtrArray *inferiors);

/** Returns the frame at @index, or one that is all zeros if there is none. */
const RkNativeFrame *rk_native_stack_at(const RkNativeStack *stack, size_t index);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkNativeStack, rk_native_stack_free)
