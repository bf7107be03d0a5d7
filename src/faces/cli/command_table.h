/* command_table.h: the subcommands of `rankle`. */
#pragma once

#include "faces/cli/command.h"

/** In the order of the help. Ends with NULL. */
extern const RkCommand *const rk_commands[];

/** Documents the table above, and so is not in it. */
extern const RkCommand rk_command_describe;
