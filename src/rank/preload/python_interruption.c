#include "rank/preload/python_interruption.h"

typedef struct {
    PyObject *type, *value, *traceback;
} Error;

static __thread Error kept;

static Error fetch(void)
{
    Error error;
    PyErr_Fetch(&error.type, &error.value, &error.traceback);
    return error;
}

static void discard(Error error)
{
    Py_DecRef(error.type);
    Py_DecRef(error.value);
    Py_DecRef(error.traceback);
}

// As in Python itself, a second exception takes the place of the first.
static void keep(Error error)
{
    Error before = kept;
    kept = error;
    discard(before);
}

void rk_python_interruption_run_handlers(void)
{
    if (PyErr_CheckSignals() < 0) {
        keep(fetch());
    }
}

bool rk_python_interruption_take(PyObject *is_from_handler)
{
    // The handler that raises KeyboardInterrupt has no frame to be recognised by.
    bool is_programs = !PyErr_ExceptionMatches(PyExc_Exception);
    Error error = fetch();
    if (!is_programs && error.traceback) {
        PyObject *answer = PyObject_CallFunction(is_from_handler, "(O)", error.traceback);
        is_programs = answer && PyLong_AsLong(answer);
        Py_DecRef(answer);
        PyErr_Clear();
    }
    (is_programs ? keep : discard)(error);
    return is_programs;
}

int rk_python_interruption_raise(void)
{
    if (!kept.type) {
        return 0;
    }
    Error error = kept;
    kept = (Error){0};
    PyErr_Restore(error.type, error.value, error.traceback);
    return -1;
}
