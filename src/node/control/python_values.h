/* python_values.h: evaluates in a rank's Python. Lists are of stopped RkInferior. */
#pragma once

#include "common/protocol/value_messages.h"
#include "node/backend/pool.h"

/** Tests whether @inferior's selected thread has stopped in the hook. */
bool rk_python_is_held(const RkInferior *inferior);

/** Has @inferiors, which are held, answer the helper's @question in their selected frames. */
void rk_python_ask(const GPtrArray *inferiors, const char *question, const char *argument,
                   RkAnswers *answers);

/** Runs gdb's @command, as far as it is about variables, in those of @inferiors that have a Python
 * frame selected. Returns the others. */
GPtrArray *rk_python_run_command(const GPtrArray *inferiors, const char *command,
                                 RkAnswers *answers);

/** Serves @request in those of @inferiors that have a Python frame selected. Returns the others. */
GPtrArray *rk_python_read_values(const GPtrArray *inferiors, const RkValuesRequest *request,
                                 RkAnswers *answers);
