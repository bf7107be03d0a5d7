/* user_command.h: runs a line that the user has written for gdb, so that it sees and changes only
 * the ranks that it is for. Lists are of RkOutcome. */
#pragma once

#include "node/backend/command_ops.h"
#include "node/gdb/inferior_commands.h"

/**
 * Runs @line, which is one command, perhaps under `with`, `thread apply` or `frame apply`. For a
 * line that may stand for several, see command_sequence.h.
 */
void rk_user_command_run(const GPtrArray *outcomes, const char *line,
                         const RkCommandContext *context);
