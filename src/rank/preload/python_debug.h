/* python_debug.h: Python's breakpoints and steps, in a process that `rankle debug` has launched.
 *
 * A trace function sees each line, and passes the few that may matter to python_helper.py. */
#pragma once

#include "common/rank_interface/python_hook.h"
#include "rank/preload/python_api.h"

extern RkPythonHook rk_python_hook;

/** Is to be given each of Python's audit events. Starts tracing just before the script runs. */
void rk_python_debug_audit(const char *event, PyObject *arguments);

/** Starts the helper anew in a running interpreter, which a debugger has just taken as a rank. */
void rk_python_debug_restart(void);
