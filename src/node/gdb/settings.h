/* settings.h: gdb's settings, for each rank. Lists are of RkOutcome.
 *
 * A setting that all ranks of a gdb are given is simply made. Otherwise the rank keeps its text,
 * and its commands run under gdb's `with`. */
#pragma once

#include "node/backend/command_ops.h"
#include "node/gdb/inferior_commands.h"

/** Serves `set`, whose @arguments are a setting and its value. */
void rk_settings_change(const GPtrArray *outcomes, const char *arguments);

/** Returns @command so that it runs under @inferior's own settings. */
char *rk_settings_apply(const RkInferior *inferior, const char *command);

/** Runs @command once in each gdb, whose ranks all take its output. */
void rk_settings_run_in_each_gdb(const GPtrArray *outcomes, const char *command);

/** Returns the @output of a command that ran under `with` or `apply`, without what those add. */
char *rk_settings_clean_output(const char *output);
