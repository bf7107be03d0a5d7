/* python_values.h: a Python frame's variables. */
#pragma once

#include "node/runtimes/python_threads.h"

/**
 * Returns the variables of @frame that hold simple values, in the form of RkFrame's locals; or NULL
 * if it has none. A module's are its globals. Interned.
 */
const char *rk_python_format_locals(RkHeap *heap, const RkPythonFrame *frame);

/** Returns the object in the @index-th of @frame's variables, arguments first. */
uint64_t rk_python_local(RkHeap *heap, const RkPythonFrame *frame, size_t index);
