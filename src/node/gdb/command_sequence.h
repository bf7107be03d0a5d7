/* command_sequence.h: gdb's command files, `define`d commands and `eval`, run a line at a time.
 *
 * Each line goes through rk_user_command_run(), and so is right for each rank just as if it had
 * been typed. An `if` divides the ranks, and a `while` goes on with those for which it holds. */
#pragma once

#include "node/backend/command_ops.h"
#include "node/gdb/inferior_commands.h"

/** Runs @line, which may be one of those three or a single command, for a list of RkOutcome. */
void rk_command_sequence_run(const GPtrArray *outcomes, const char *line,
                             const RkCommandContext *context);
