/* gdb_commands.h: the commands that Rankle leaves to the ranks' gdbs. */
#pragma once

#include "front_end/commands/invocation.h"

/** Runs gdb's command @line for the ranks of @call, by the rule for its kind; or refuses it. */
bool rk_pass_to_gdb(const RkInvocation *call, const char *line, GError **error);

/** The same for @call's own command and arguments. */
bool rk_pass_call_to_gdb(const RkInvocation *call, GError **error);

/** Serves `eval`. Each rank makes its own command, which may be one of Rankle's. */
bool rk_run_eval(const RkInvocation *call, GError **error);
