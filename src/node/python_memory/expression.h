/* expression.h: evaluates a Python expression from a process's memory, without running any code in
 * it. The result is the one that Python would give, or else the reading fails. */
#pragma once

#include "node/python_memory/operand.h"
#include "node/runtimes/python_threads.h"

RkOperand rk_python_evaluate(RkHeapReading *reading, const RkPythonFrame *frame,
                             const char *expression);
