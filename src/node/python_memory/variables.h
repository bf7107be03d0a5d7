/* variables.h: the names that a Python frame sees. */
#pragma once

#include "node/python_memory/operand.h"
#include "node/runtimes/python_threads.h"

/** Looks @name up among @frame's own variables and its closure's, its globals and the built-ins. */
RkOperand rk_variable_look_up(RkHeapReading *reading, const RkPythonFrame *frame, const char *name);

/**
 * Returns an RkDictItem, of name and value, for each of @frame's @arguments, or else for each of
 * its other variables. Those of a module are its globals.
 */
GArray *rk_variables_list(RkHeap *heap, const RkPythonFrame *frame, bool arguments);
