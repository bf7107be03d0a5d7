/* scripts.h: runs code that may give gdb any command, such as Python's, for one rank.
 *
 * Such commands cannot be rewritten. So the rank's convenience variables, last values and Python
 * globals are put in place around the script, `thread apply all` is redefined to stay in the rank,
 * and gdb's hooks refuse the commands that would reach other ranks or mislead Rankle. */
#pragma once

#include "node/backend/command_ops.h"
#include "node/gdb/inferior_commands.h"

/** Runs @line and waits for it. Returns its call, which it has added to @batch. Makes @outcome fail
 * if a hook has refused a command. */
RkMiCall *rk_script_run(RkOutcome *outcome, const char *line, const RkCommandContext *context,
                        RkMiBatch *batch);

/** Returns gdb's command to read @text, which may have several lines. It works until the caller
 * closes *@fd. */
char *rk_script_format_source(const char *text, int *fd);
