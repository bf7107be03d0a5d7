/* heap_frames.h: gives names and lines to a stack that the heap checker has recorded. */
#pragma once

#include "node/checkers/log.h"

/**
 * Appends the RkHeapFrames of @recorded, which may be NULL, to @frames, innermost first. Of
 * Python's frames, those of the user's own code go where the interpreter's first frame is.
 */
void rk_heap_frames_name(RkLog *log, const GPtrArray *recorded, GArray *frames);
