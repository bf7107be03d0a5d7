#include "rank/preload/torch_teardown.h"

#include "rank/preload/link.h"
#include "rank/preload/python_debug.h"
#include "rank/preload/python_uncaught.h"

#include <string.h>

// The name is exported so that Rankle can leave this frame out of the stacks that it shows.
__attribute__((visibility("default"))) PyObject *
rankle_python_destroy_group(PyObject *own, PyObject *arguments, PyObject *keywords);

RK_PYTHON_SOURCE(rk_python_teardown, "torch_teardown.py");

static PyObject *globals; // Of torch_teardown.py.

// Stands in for @own, which is destroy_process_group(). It has no Python frame, so tracebacks stay
// the same.
PyObject *rankle_python_destroy_group(PyObject *own, PyObject *arguments, PyObject *keywords)
{
    PyObject *type, *value, *traceback;
    PyErr_GetExcInfo(&type, &value, &traceback);
    if (rk_python_traceback_end(traceback)) {
        PyObject *is_uncaught = PyObject_CallFunction(PyDict_GetItemString(globals, "is_uncaught"),
                                                      "OO", value, traceback);
        PyErr_Clear();
        if (is_uncaught && PyLong_AsLong(is_uncaught)) {
            rk_python_uncaught_take(value, traceback);
        }
        Py_DecRef(is_uncaught);
    }
    Py_DecRef(type);
    Py_DecRef(value);
    Py_DecRef(traceback);
    return PyObject_Call(own, arguments, keywords);
}

// torch.distributed imports further modules once it has the function, so this comes before the
// program can have taken a copy.
void rk_torch_teardown_audit(const char *event)
{
    static PyMethodDef definition = {"destroy_process_group", (void *)rankle_python_destroy_group,
                                     PY_ANY_ARGUMENTS};
    if (globals || !rk_link_wants_post_mortem() || strcmp(event, "import") != 0) {
        return;
    }
    PyObject *members = rk_python_peek(rk_python_find_module("torch.distributed"), "__dict__");
    PyObject *own = members ? PyDict_GetItemString(members, definition.name) : NULL;
    if (own) {
        globals =
            Py_BuildValue("{sssO}", "__name__", "rankle", "__builtins__", PyEval_GetBuiltins());
    }
    if (own && globals && rk_python_run_source(rk_python_teardown, globals)) {
        Py_DecRef(PyObject_CallFunction(PyDict_GetItemString(globals, "install"), "N",
                                        PyCFunction_NewEx(&definition, own, NULL)));
    }
    PyErr_Clear();
}
