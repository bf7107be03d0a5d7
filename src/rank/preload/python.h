/* python.h: the audit hook. It keeps a Python program's uncaught exception, whose frames are freed
 * before it ends, and starts python_debug.h. */
#pragma once

#include "common/rank_interface/python_hook.h"

#include <stdbool.h>

/** Returns NULL unless the program has CPython linked in, and that will bear an audit hook. */
const RkPythonHook *rk_python_find_hook(char **argv, char **environment);

/** Call it before main, if there is a hook. */
void rk_python_add_hook(bool debugs);
