/* expressions.h: what Rankle adds to gdb's expressions, and their values across ranks. */
#pragma once

#include "common/protocol/command_messages.h"
#include "front_end/session/session.h"

/**
 * Returns @expression in gdb's terms. A slice v[3..10] is rewritten, and so are isnan(), isinf()
 * and isfinite(), which in C are macros that gdb cannot call.
 */
char *rk_expression_rewrite(const char *expression);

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
