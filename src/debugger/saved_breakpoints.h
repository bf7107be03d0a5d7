/* saved_breakpoints.h: the job's breakpoints as a file of Rankle's commands. */
#pragma once

#include "debugger/commands.h"

/** Serves `save`. */
bool rk_run_save(const RkCall *call, GError **error);
