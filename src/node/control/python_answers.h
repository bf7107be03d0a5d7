/* python_answers.h: turns what is known of a Python's values into a rank's answer. */
#pragma once

#include "common/protocol/value_messages.h"
#include "node/control/python_link.h"

/** Adds the values or the error in the helper's @report, if it has any. */
void rk_python_reply_from_report(RkInferior *inferior, const json_t *report, RkAnswers *answers);

/** Adds the @list that answers @question, or says that there are no variables. */
void rk_python_reply_with_values(const RkInferior *inferior, const RkValueList *list,
                                 RkPythonQuestionKind question, RkAnswers *answers);

/** Tests whether the printed value @text is also a short expression that gives that value. */
bool rk_python_is_literal(const char *text);
