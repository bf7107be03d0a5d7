/* printed_values.h: answers with what the debugger has printed, and with what that leaves out. */
#pragma once

#include "common/protocol/answers.h"
#include "node/backend/command_ops.h"

/**
 * If @text, the debugger's output, has values that are cut short, this replies with
 * those values and their contents. Otherwise it does nothing, and returns false.
 */
bool rk_printed_values_reply(RkInferior *inferior, RkPrinted printed, const char *text,
                             RkAnswers *answers);

/** If @error refuses the value for its size, replies with its start, and returns true. */
bool rk_printed_values_preview(RkInferior *inferior, RkPrinted printed, const char *error,
                               RkAnswers *answers);
