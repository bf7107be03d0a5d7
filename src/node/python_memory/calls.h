/* calls.h: the few calls in an expression whose results can be read from memory. Their @arguments
 * are an RK_OPERAND_LIST. */
#pragma once

#include "node/python_memory/operand.h"
#include "node/runtimes/python_threads.h"

/** Calls len() or abs(), if that is what @name means in @frame. */
RkOperand rk_call_function(RkHeapReading *reading, const RkPythonFrame *frame, const char *name,
                           RkOperand arguments);

RkOperand rk_call_method(RkHeapReading *reading, RkOperand owner, const char *name,
                         RkOperand arguments);
