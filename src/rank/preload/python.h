/* python.h: the audit hook. It sends a Python program's uncaught exception to the agent, since
 * the frames are freed before the process ends. It also starts the tracing of python_debug.h. */
#pragma once

#include "common/rank_interface/python_hook.h"
#include "rank/preload/link.h"

#include <stdbool.h>

/** Returns NULL unless the program has CPython linked in, and an audit hook is safe to add. */
const RkPythonHook *rk_python_find_hook(char **argv, char **environment);

/**
 * Adds the audit hook, before the interpreter starts, if the process is a rank by its @role or may
 * become one. @take_role is called when it does.
 */
void rk_python_add_hook(RkProcessRole role, void (*take_role)(RkProcessRole role));
