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

/**
 * Returns those of @ranks in which @condition holds, and adds the errors to @answers. Sets
 * @has_value, unless NULL, to whether any rank could evaluate it.
 */
RkSelection *rk_test_condition(RkSession *session, const RkSelection *ranks, const char *condition,
                               bool *has_value, RkAnswers *answers);

/** Sets @target to @value, which are expressions, on each of @ranks. Adds any errors to @answers.
 */
void rk_assign(RkSession *session, const RkSelection *ranks, const char *target, const char *value,
               RkAnswers *answers);

/** Like rk_test_condition(), for a branch that each rank takes as a whole. So it is an error for a
 * rank if @condition holds in only some of its threads in @ranks. */
RkSelection *rk_decide_condition(RkSession *session, const RkSelection *ranks,
                                 const char *condition, RkAnswers *answers);
