/* block_run.h: runs `if`, `while` and defined commands, with each rank on its own path.
 *
 * Ranks that are at the same line form a group, and a command goes to a whole group. A condition
 * divides its group. The group at the earliest line runs first, so groups meet again after a block,
 * and their answers merge as before. A rank that a line has resumed goes on once it has stopped,
 * and the others need not wait for it. An error ends the block for the ranks that have it. */
#pragma once

#include "front_end/commands/script_runner.h"

/** Tests whether @line begins a block that Rankle reads up to its `end`. */
bool rk_line_begins_block(const RkSession *session, const char *line);

/**
 * Runs @lines on @ranks, or with NULL on the focus. Shows each command's answers, and adds to
 * @reply only why the whole has ended early.
 */
void rk_block_run(const RkScriptRunner *runner, const RkSelection *ranks, char **lines,
                  RkReply *reply);

/** The same for the RkUserCalls in @calls. */
void rk_calls_run(const RkScriptRunner *runner, const GPtrArray *calls, RkReply *reply);

/**
 * Runs a breakpoint's commands. As in gdb, they end for a rank with the first one that resumes it.
 * Returns the ranks that have come to their end.
 */
RkSelection *rk_hit_block_run(const RkScriptRunner *runner, const RkSelection *ranks, char **lines);

/** Shows the @reply to a @line of a block, unless it is empty. */
void rk_block_show(const RkScriptRunner *runner, const char *line, RkReply *reply);
