/* next_run.h: the arguments, environment and folder with which `run` starts an application again.
 */
#pragma once

#include "front_end/commands/invocation.h"
#include "node/gdb/command_table.h"

bool rk_app_replace_arguments(RkApp *app, const char *text, GError **error);

/** Tests whether @command is `set args`, `set environment` or `set cwd`. */
bool rk_is_for_next_run(const RkGdbCommand *command);

/** Serves those for the applications of @call. */
bool rk_set_for_next_run(const RkInvocation *call, const RkGdbCommand *command, GError **error);
