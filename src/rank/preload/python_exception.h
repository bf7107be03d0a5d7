/* python_exception.h: hands the exception that ends a Python process to the agent. */
#pragma once

#include "rank/preload/python_api.h"

/** Returns a new reference to an attribute of @object, which may be NULL; or NULL, and no error. */
PyObject *rk_python_get(PyObject *object, const char *name);

/** Sends RK_LINK_RAISE for the exception @value. @traceback may be NULL or None. */
void rk_python_exception_send(PyObject *value, PyObject *traceback);
