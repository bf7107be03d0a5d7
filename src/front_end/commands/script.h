/* script.h: runs a line that the user has given, and the blocks, command files and breakpoints'
 * commands that it leads to. The prompt, the editor and the page all use this. */
#pragma once

#include "front_end/commands/interpreter.h"
#include "front_end/commands/script_runner.h"

/**
 * Runs the lines of @text on @ranks, or with NULL on the focus. A command file's lines go to the
 * focus. The lines of a block are kept until its `end` comes, in this call or a later one.
 */
void rk_script_runner_run(const RkScriptRunner *runner, const RkSelection *ranks, const char *text);

/** Says that no more lines will come. A block that lacks its `end` is refused. */
void rk_script_runner_finish(const RkScriptRunner *runner);
