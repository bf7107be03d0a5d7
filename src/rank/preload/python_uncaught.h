/* python_uncaught.h: what happens at an exception that ends a Python process or one of its threads.
 * The agent is told, and a debugger gets to see the frames before anything is torn down. */
#pragma once

#include "rank/preload/python_exception.h"

/** Takes an exception that ends the process. SystemExit and KeyboardInterrupt are passed over. */
void rk_python_uncaught_take(PyObject *value, PyObject *traceback);

/** Notes that this process is a child of multiprocessing, which a debugger may take as a worker. */
void rk_python_uncaught_note_child(void);

/** Is to be given each of Python's audit events. It watches the threads that start. */
void rk_python_uncaught_audit(const char *event, PyObject *arguments);
