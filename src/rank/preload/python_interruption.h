/* python_interruption.h: Python runs a signal's handler in whatever code is executing, and that may
 * be the debugger's helper. An exception of the handler's belongs to the program, so it is kept
 * until the thread is back there. */
#pragma once

#include "rank/preload/python_api.h"

#include <stdbool.h>

/** Runs the handlers of the signals that have arrived, as during a stop, and keeps what they raise.
 */
void rk_python_interruption_run_handlers(void);

/**
 * Takes the exception with which the helper has failed, and keeps it if it is the program's.
 * Returns whether it is. @is_from_handler is the helper's function of that name.
 */
bool rk_python_interruption_take(PyObject *is_from_handler);

/** Raises the exception that is kept for this thread, and returns -1; or returns 0. */
int rk_python_interruption_raise(void);
