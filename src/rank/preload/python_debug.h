/* python_debug.h: Python's breakpoints and steps, in a process that `rankle debug` has launched.
 *
 * A trace function sees each line, and passes the few that may matter to python_helper.py. */
#pragma once

#include "common/rank_interface/python_hook.h"
#include "rank/preload/python_api.h"

#include <stdbool.h>

extern RkPythonHook rk_python_hook;

/** If set, it sees each trace event first, and returns false for one that is to be ignored. */
typedef bool (*RkPythonGate)(PyObject *frame, int event);
extern RkPythonGate rk_python_debug_gate;

/** Tests whether the helper has started, and has not been told to leave. */
bool rk_python_debug_is_active(void);

/** Is to be given each of Python's audit events. Starts tracing just before the script runs. */
void rk_python_debug_audit(const char *event, PyObject *arguments);

/** Starts the helper anew in a running interpreter, which a debugger has just taken as a rank. */
void rk_python_debug_restart(void);
