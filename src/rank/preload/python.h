/* python.h: the audit hook. It sends a Python program's uncaught exception to the agent, since
 * the frames are freed before the process ends. It also starts the tracing of python_debug.h. */
#pragma once

#include "common/rank_interface/python_hook.h"

#include <stdbool.h>

/** Returns NULL unless the program has CPython linked in, and an audit hook is safe to add. */
const RkPythonHook *rk_python_find_hook(char **argv, char **environment);

/** Call it before main, if there is a hook. */
void rk_python_add_hook(bool debugs);
