/* python_stack.h: puts a thread's Python frames among its native ones. */
#pragma once

#include "node/runtimes/python_threads.h"

/** One frame of the machine's, which holds one RkFrame or several inlined ones. */
typedef struct {
    uint64_t sp;
    size_t outermost; /* The index of its outermost RkFrame. */
} RkSpan;

/**
 * Inserts the frames of @thread into the native @frames, which @spans divide. All three run
 * innermost first. Returns a note if their true order cannot be told, and else NULL.
 */
const char *rk_python_interleave(const RkPythonThread *thread, const GArray *spans, GArray *frames);
