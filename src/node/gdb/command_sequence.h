/* command_sequence.h: gdb's command files, `define`d commands and `eval`, run a line at a time.
 *
 * Each line goes through rk_user_command_run(), and so is right for each rank just as if it had
 * been typed. An `if` parts the ranks, and a `while` goes on with those for which it holds. */
#pragma once

#include "node/gdb/outcome.h"

/** Runs @line for @outcomes if it is one of those three, and says whether it is. */
bool rk_command_sequence_try(const GPtrArray *outcomes, const char *line,
                             const RkCommandContext *context, unsigned depth);
