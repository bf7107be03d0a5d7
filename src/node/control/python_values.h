/* python_values.h: evaluates in a rank's Python. Lists are of stopped RkInferior. */
#pragma once

#include "common/protocol/command_messages.h"
#include "common/protocol/value_messages.h"
#include "node/control/python_link.h"

/** Tests whether @inferior's selected thread has stopped in the hook. */
bool rk_python_is_held(const RkInferior *inferior);

/** Has @inferiors, which are held, answer the helper's @question in their selected frames. */
void rk_python_ask(const GPtrArray *inferiors, RkPythonQuestion question, RkAnswers *answers);

/** Serves @request in those of @inferiors that have a Python frame selected. Returns the others. */
GPtrArray *rk_python_serve_variables(const GPtrArray *inferiors, const RkVariableRequest *request,
                                     RkAnswers *answers);

/** The same for an RkValuesRequest. */
GPtrArray *rk_python_read_values(const GPtrArray *inferiors, const RkValuesRequest *request,
                                 RkAnswers *answers);

/** The same for an RkShapeRequest. */
GPtrArray *rk_python_read_shapes(const GPtrArray *inferiors, const RkShapeRequest *request,
                                 RkAnswers *answers);

/**
 * Serves `printf` and `set $NAME = ...` in Python frames. Returns the rest of @inferiors, which are
 * all if @line is another command.
 */
GPtrArray *rk_python_run_command(const GPtrArray *inferiors, const char *line, RkAnswers *answers);
