/* python_checksum.h: a checksum of a Python string, list or tuple that a report shows cut short. */
#pragma once

#include "node/runtimes/python_heap.h"

/** How much is read in one process, which is paused meanwhile. A string counts once for each 64
 * characters. */
#define RK_PYTHON_CHECKSUM_ITEMS 50000

/** Appends to @value the checksum of @object, as for rk_frame_set_locals(). What it reads is taken
 * off *@room. */
void rk_python_checksum_append(GString *value, RkHeap *heap, uint64_t object, size_t *room);
