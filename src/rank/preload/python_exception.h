/* python_exception.h: hands the exception that ends a Python process or thread to the agent. */
#pragma once

#include "rank/preload/python_api.h"

/** Returns a new reference to an attribute of @object, which may be NULL; or NULL, and no error. */
PyObject *rk_python_get(PyObject *object, const char *name);

/** The same, but a borrowed reference, so @object must hold the attribute itself. */
PyObject *rk_python_peek(PyObject *object, const char *name);

/** Returns a borrowed reference to the module @name if it is loaded, or NULL. */
PyObject *rk_python_find_module(const char *name);

/** An exception, by borrowed references. */
typedef struct {
    PyObject *value;
    PyObject *traceback; /* May be NULL or None. */
    PyObject *thread;    /* The name of the thread that it ends; NULL if it ends the process. */
} RkPythonException;

/** Returns a borrowed reference to the entry of @traceback that raised, or NULL. */
PyObject *rk_python_traceback_end(PyObject *traceback);

/** Returns a new list of the exceptions that have led to @value, the latest first. */
PyObject *rk_python_exception_list_earlier(PyObject *value);

/** Sends RK_LINK_RAISE, and keeps a copy in the hook for a debugger that comes later. */
void rk_python_exception_send(RkPythonException exception);
