/* python_values.h: a Python frame's variables. */
#pragma once

#include "node/runtimes/python_threads.h"

typedef struct {
    char *name;
    char *text; /* Its value, as Python would show it but shortened. */
} RkPythonLocal;

/**
 * Returns an RkPythonLocal for each variable of @frame that holds a simple value. A module's are
 * its globals. The list owns its texts.
 */
GArray *rk_python_read_locals(RkHeap *heap, const RkPythonFrame *frame);

/** Returns the same in the form of RkFrame's locals, for a report; or NULL if there are none.
 * Interned. */
const char *rk_python_format_locals(RkHeap *heap, const RkPythonFrame *frame);

/** Returns the object in the @index-th of @frame's variables, arguments first. */
uint64_t rk_python_local(RkHeap *heap, const RkPythonFrame *frame, size_t index);
