/* printed_values.h: answers with what the debugger has printed, and with what that leaves out. */
#pragma once

#include "common/protocol/answers.h"
#include "common/protocol/command_messages.h"
#include "node/backend/backend.h"

/**
 * If @text, the debugger's output for @request, has values that are cut short, this replies with
 * those values and their contents. Otherwise it does nothing, and returns false.
 */
bool rk_printed_values_reply(RkInferior *inferior, const RkVariableRequest *request,
                             const char *text, RkAnswers *answers);
