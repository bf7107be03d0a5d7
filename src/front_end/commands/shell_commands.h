/* shell_commands.h: the commands that run a shell, once and on this host. */
#pragma once

#include "front_end/commands/invocation.h"

/** Serves `shell` and `make`. */
bool rk_run_shell(const RkInvocation *call, GError **error);

/** Serves `pipe`: the shell reads the merged answers of all ranks. */
bool rk_run_pipe(const RkInvocation *call, GError **error);
