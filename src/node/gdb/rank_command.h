/* rank_command.h: runs one of gdb's commands in each rank, with that rank's own state. */
#pragma once

#include "node/backend/command_ops.h"
#include "node/gdb/inferior_commands.h"

/**
 * Runs @line in the selected thread and frame for each of @outcomes. It must be of a kind that runs
 * in each rank (command_table.h). @wrappers is put before it, as "frame apply all " may be.
 */
void rk_rank_command_run(const GPtrArray *outcomes, const char *wrappers, const char *line,
                         const RkCommandContext *context);
