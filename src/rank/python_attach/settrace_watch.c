#include "rank/python_attach/settrace_watch.h"

#include "rank/preload/python_debug.h"

#include <string.h>

OPTIONAL extern PyObject PyBaseObject_Type; // NOLINT(readability-identifier-naming): CPython's.

static PyMethodDef *definition; // Of sys.settrace, once it has been found.
static PyObject *(*own_function)(PyObject *module, PyObject *function);

static PyObject *announce_and_set(PyObject *module, PyObject *function)
{
    if (rk_python_debug_is_active()) {
        PyObject *arguments = Py_BuildValue("()");
        rk_python_debug_audit("sys.settrace", arguments);
        Py_DecRef(arguments);
    } else {
        rk_settrace_unwatch();
    }
    return own_function(module, function);
}

// A built-in function's definition follows the header of all objects, whose size depends on the
// build. Returns NULL if the program has put something else in the place of sys.settrace.
static PyMethodDef *find_definition(void)
{
    PyObject *function = PySys_GetObject("settrace");
    void *code = function ? PyCFunction_GetFunction(function) : NULL;
    PyObject *size = code ? PyObject_GetAttrString(&PyBaseObject_Type, "__basicsize__") : NULL;
    PyMethodDef *found = size ? *(PyMethodDef **)((char *)function + PyLong_AsLong(size)) : NULL;
    Py_DecRef(size);
    PyErr_Clear();
    return found && (void *)found->call == code && strcmp(found->name, "settrace") == 0 ? found
                                                                                        : NULL;
}

void rk_settrace_watch(void)
{
    if (!definition && (definition = find_definition())) {
        own_function = definition->call;
    }
    if (definition) {
        definition->call = announce_and_set;
    }
}

void rk_settrace_unwatch(void)
{
    if (definition) {
        definition->call = own_function;
    }
}
