/* command_list.h: all of the debugger's commands. One list gives their dispatch, help and
 * completion. */
#pragma once

#include "front_end/commands/invocation.h"

typedef struct {
    const char *title;
    const RkDebugCommand *commands;
} RkChapter;

/** Ends with a NULL title. */
extern const RkChapter rk_debug_chapters[];

/** Returns the RkDebugCommands whose names begin with @prefix. */
GPtrArray *rk_debug_commands_starting_with(const char *prefix);

/** Finds a command by its name, an alias or a unique prefix. NULL means that @word is for gdb. */
const RkDebugCommand *rk_debug_command_find(const char *word);

/** Tests whether @word is a command's name or alias. */
bool rk_is_debug_command(const char *word);
