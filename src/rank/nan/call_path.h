/* call_path.h: the calls that have led to a trap. Reading them takes a few loads for each frame. */
#pragma once

#include "rank/preload/python_frames.h"

#include <signal.h>

enum {
    RK_PATH_NATIVE_FRAMES = 32,
    RK_PATH_PYTHON_FRAMES = 12,
};

/** Frames are innermost first. */
typedef struct {
    size_t n_native, n_python;
    uintptr_t native[RK_PATH_NATIVE_FRAMES]; /* Within the instruction or the call. */
    RkPythonCursor python[RK_PATH_PYTHON_FRAMES];
} RkCallPath;

/** Call this once, before any trap. */
void rk_call_path_prepare(void);

void rk_call_path_read(RkCallPath *path, const ucontext_t *context);

/** Mixes @seed with the @depth innermost frames of each language. Never returns 0. */
uint64_t rk_call_path_hash(const RkCallPath *path, size_t depth, uint64_t seed);
