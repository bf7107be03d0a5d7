/* frame_details.h: what is added to native frames, whether Rankle has unwound them or a debugger
 * has: Python's frames, glue marks and lines of source. */
#pragma once

#include "node/runtimes/glue.h"
#include "node/runtimes/python_stack.h"
#include "node/symbols/source_text.h"

/** What is needed to merge one thread's Python frames into its native ones. */
typedef struct {
    RkGlue *glue;
    const char *interpreter;      /* The interned name of CPython's module, or NULL. */
    const RkPythonThread *python; /* NULL if the thread runs no Python. */
    const GArray *spans;          /* The RkSpans of the native frames. */
    bool limits_depth;            /* See rk_frames_limit_depth(). */
} RkFrameMerge;

/**
 * Turns the native @frames, innermost first, into the thread's whole stack: outermost first, with
 * Python's frames in their places and glue marked. Returns a note if the order is in doubt, or
 * NULL.
 */
const char *rk_frames_merge(GArray *frames, const RkFrameMerge *merge);

/** Tests whether @frame has a line, and is neither glue nor in a runtime. */
bool rk_frame_is_users_line(const RkFrame *frame);

/**
 * Sets the source of @frame, if it has a line, from the file as process @pid sees it; @pid is 0 for
 * a core. @built_us is when native code was built. Python code is as old as its process.
 *
 * Returns: false if the file has changed since then, and so is not quoted.
 */
bool rk_frame_quote(RkSourceCache *sources, RkFrame *frame, pid_t pid, int64_t built_us);

/** The same for a frame of the user's own Python code. Leaves other frames alone. */
bool rk_frame_quote_script(RkSourceCache *sources, RkFrame *frame, pid_t pid);
