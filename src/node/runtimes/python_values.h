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

/** Gives those to @frame for a report. Their checksums use up *@room; see python_checksum.h. */
void rk_python_set_locals(RkHeap *heap, RkPythonFrame *frame, size_t *room);

/** Returns the object in the @index-th of @frame's variables, arguments first. */
uint64_t rk_python_local(RkHeap *heap, const RkPythonFrame *frame, size_t index);
