/* python_reading.h: answers questions about a Python frame from memory, where Python cannot run. */
#pragma once

#include "common/protocol/value_messages.h"
#include "node/control/python_frames.h"
#include "node/control/python_link.h"

/**
 * Answers @question in the selected frame of @stack. If that needs Python to run, it refuses with
 * @problem, which says why Python cannot.
 */
void rk_python_reply_from_memory(RkInferior *inferior, const RkMixedStack *stack,
                                 RkPythonQuestion question, const RkPythonProblem *problem,
                                 RkAnswers *answers);
