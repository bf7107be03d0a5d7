/* python_arrays.h: NumPy's arrays and numbers, and PyTorch's tensors, as operands. One without axes
 * is a number. */
#pragma once

#include "node/python_memory/operand.h"
#include "node/runtimes/array_layouts.h"

/** Makes the object @operand an array or a number, if it is one whose layout is known. */
void rk_python_array_recognise(RkHeapReading *reading, RkOperand *operand);

/** Returns an operand for a copy of @array. */
RkOperand rk_python_array_to_operand(RkHeapReading *reading, const RkPythonArray *array);

/* In the following, @array is an operand that has one. */

/** Sets @result, and returns true, if @name is an attribute such as shape or grad. */
bool rk_python_array_attribute(RkHeapReading *reading, RkOperand array, const char *name,
                               RkOperand *result);

/** Takes integers and slices. */
RkOperand rk_python_array_index(RkHeapReading *reading, RkOperand array, RkOperand key);

RkOperand rk_python_array_length(RkHeapReading *reading, RkOperand array);

/** Calls a method without arguments that needs no code, such as item() or numel(). */
RkOperand rk_python_array_call(RkHeapReading *reading, RkOperand array, const char *method);
