/* expressions.h: the values of expressions across ranks. */
#pragma once

#include "common/protocol/command_messages.h"
#include "front_end/session/session.h"

/** Adds the answers of those of @ranks that are stopped to an RkVariableRequest. */
void rk_ask_variables(RkSession *session, const RkSelection *ranks, RkVariableAction action,
                      const char *argument, RkAnswers *answers);

/** Adds what gdb prints for "[/FORMAT] EXPRESSION" on each of @ranks. It enters no history. */
void rk_evaluate(RkSession *session, const RkSelection *ranks, const char *arguments,
                 RkAnswers *answers);

/** Sets @target to @value, which are expressions, on each of @ranks. Adds any errors to @answers.
 */
void rk_assign(RkSession *session, const RkSelection *ranks, const char *target, const char *value,
               RkAnswers *answers);
