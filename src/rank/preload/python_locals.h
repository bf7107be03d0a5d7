/* python_locals.h: the simple variables of a frame that an uncaught exception has left. Such a
 * frame is gone by the time the agent reads the process. */
#pragma once

#include "rank/preload/python_api.h"

/**
 * Writes a line "name=value" for each None, bool, int, float and str of @frame to @fd, and then a
 * zero byte. It runs none of the program's code. The bytes are taken from *@budget.
 */
void rk_python_locals_write(int fd, PyObject *frame, size_t *budget);
