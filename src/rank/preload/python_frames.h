/* python_frames.h: reads the calling thread's Python frames. They stand still while the thread is
 * in a call, so this needs no GIL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

typedef struct {
    uintptr_t next; /* The caller's frame. */
    uintptr_t code;
    uint32_t offset; /* Of the instruction in progress, in bytes. */
    /* Python may free a code object and make another at its address. This tells them apart. */
    uint32_t check;
} RkPythonCursor;

/** Looks for a Python that we know. Call it once, before any of the rest. */
bool rk_python_frames_open(void);

/** Returns a cursor that stands before the innermost frame. */
RkPythonCursor rk_python_frames_start(void);

/** Moves to the next frame outwards. Returns false if there is none. */
bool rk_python_frames_step(RkPythonCursor *cursor);

/** Returns the frame's line, or 0; and writes its file and function as UTF-8, cut to @size. */
uint32_t rk_python_frames_describe(const RkPythonCursor *cursor, char *file, char *function,
                                   size_t size);

#pragma GCC visibility pop
