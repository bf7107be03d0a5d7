/* user_command.h: runs a line that the user has written for gdb, so that it sees and changes only
 * the ranks that it is for. Lists are of RkOutcome. */
#pragma once

#include "node/gdb/outcome.h"

/** @depth is how many command files and defined commands are running already. */
void rk_user_command_run(const GPtrArray *outcomes, const char *line,
                         const RkCommandContext *context, unsigned depth);
