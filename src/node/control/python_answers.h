/* python_answers.h: turns what is known of a Python's values into a rank's answer. */
#pragma once

#include "common/protocol/value_messages.h"
#include "node/control/python_link.h"

/** Adds the values or the error in the helper's @report, if it has any. */
void rk_python_reply_from_report(const RkInferior *inferior, const json_t *report,
                                 RkAnswers *answers);

/**
 * Answers @question without running Python, from the simple variables that were read from the
 * frame's memory: @locals, of RkPythonLocal. Where those do not suffice, it answers @problem.
 */
void rk_python_reply_from_memory(const RkInferior *inferior, const GArray *locals,
                                 RkPythonQuestion question, RkPythonProblem *problem,
                                 RkAnswers *answers);
