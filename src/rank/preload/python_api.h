/* python_api.h: what we use of CPython's C interface, which is the same from 3.8 on. In a program
 * without Python each function is NULL. */
#pragma once

#include <sys/types.h>

typedef struct PyObject PyObject;
typedef int (*PyTraceFunction)(PyObject *data, PyObject *frame, int what, PyObject *argument);

typedef struct {
    const char *name;
    PyObject *(*call)(PyObject *self, PyObject *argument);
    int flags;
    const char *doc;
} PyMethodDef;

enum {
    PY_TRACE_CALL = 0,
    PY_TRACE_EXCEPTION = 1,
    PY_TRACE_LINE = 2,
    PY_TRACE_RETURN = 3,
    PY_TRACE_C_CALL = 4,
    PY_TUPLE_OF_ARGUMENTS = 1,
    PY_ANY_ARGUMENTS = 3,
    PY_NO_ARGUMENTS = 4,
    PY_ONE_ARGUMENT = 8,
    PY_FILE_INPUT = 257,
};

#define OPTIONAL __attribute__((weak, visibility("default")))

OPTIONAL void Py_IncRef(PyObject *object);
OPTIONAL void Py_DecRef(PyObject *object);
OPTIONAL int Py_IsInitialized(void);
OPTIONAL PyObject *Py_BuildValue(const char *format, ...);
OPTIONAL PyObject *Py_CompileString(const char *source, const char *file, int start);

OPTIONAL char *PyBytes_AsString(PyObject *bytes);
OPTIONAL ssize_t PyBytes_Size(PyObject *bytes);
OPTIONAL int PyCFunction_GetFlags(PyObject *function);
OPTIONAL void *PyCFunction_GetFunction(PyObject *function);
OPTIONAL PyObject *PyCFunction_NewEx(PyMethodDef *definition, PyObject *self, PyObject *module);
OPTIONAL PyObject *PyDict_GetItemString(PyObject *dict, const char *key);
OPTIONAL long PyLong_AsLong(PyObject *number);
OPTIONAL PyObject *PyObject_CallFunction(PyObject *function, const char *format, ...);
OPTIONAL PyObject *PyObject_GetAttrString(PyObject *object, const char *name);
OPTIONAL PyObject *PyObject_Str(PyObject *object);
OPTIONAL PyObject *PyTuple_GetItem(PyObject *tuple, ssize_t index);
OPTIONAL PyObject *PyUnicode_AsEncodedString(PyObject *text, const char *encoding,
                                             const char *errors);

OPTIONAL double PyFloat_AsDouble(PyObject *number);
OPTIONAL PyObject *PyList_GetItem(PyObject *list, ssize_t index);
OPTIONAL ssize_t PyList_Size(PyObject *list);
OPTIONAL long long PyLong_AsLongLongAndOverflow(PyObject *number, int *overflow);
OPTIONAL PyObject *PyMapping_Items(PyObject *mapping);
OPTIONAL PyObject *PyObject_Repr(PyObject *object);
OPTIONAL PyObject *PyObject_Type(PyObject *object);
OPTIONAL int PyType_IsSubtype(PyObject *type, PyObject *base);
OPTIONAL const char *PyUnicode_AsUTF8AndSize(PyObject *text, ssize_t *size);
OPTIONAL ssize_t PyUnicode_GetLength(PyObject *text);
OPTIONAL PyObject *PyUnicode_Substring(PyObject *text, ssize_t start, ssize_t end);
OPTIONAL extern PyObject PyBool_Type, PyDict_Type, PyFloat_Type, PyLong_Type, PyUnicode_Type;
OPTIONAL extern PyObject PyFrameLocalsProxy_Type; /* From 3.13 on. */
OPTIONAL extern PyObject _Py_NoneStruct; // NOLINT(bugprone-reserved-identifier): CPython's name.

OPTIONAL PyObject *PyDict_GetItem(PyObject *dict, PyObject *key);
OPTIONAL int PyDict_SetItemString(PyObject *dict, const char *key, PyObject *value);
OPTIONAL PyObject *PyMapping_GetItemString(PyObject *mapping, const char *key);
OPTIONAL int PyObject_SetAttrString(PyObject *object, const char *name, PyObject *value);
OPTIONAL ssize_t PyTuple_Size(PyObject *tuple);
OPTIONAL extern PyObject PyFunction_Type, PyMethod_Type;

OPTIONAL void PyErr_NormalizeException(PyObject **type, PyObject **value, PyObject **traceback);
OPTIONAL int PyErr_CheckSignals(void);
OPTIONAL void PyErr_Clear(void);
OPTIONAL int PyErr_ExceptionMatches(PyObject *type);
OPTIONAL void PyErr_Fetch(PyObject **type, PyObject **value, PyObject **traceback);
OPTIONAL void PyErr_Restore(PyObject *type, PyObject *value, PyObject *traceback);
OPTIONAL extern PyObject *PyExc_Exception, *PyExc_SystemExit;

OPTIONAL void PyErr_GetExcInfo(PyObject **type, PyObject **value, PyObject **traceback);
OPTIONAL int PyErr_GivenExceptionMatches(PyObject *exception, PyObject *type);
OPTIONAL int PyList_Append(PyObject *list, PyObject *item);
OPTIONAL PyObject *PyObject_Call(PyObject *function, PyObject *arguments, PyObject *keywords);
OPTIONAL extern PyObject *PyExc_KeyboardInterrupt;
OPTIONAL extern PyObject *PyExc_BaseExceptionGroup; /* From 3.11 on. */

OPTIONAL PyObject *PyEval_EvalCode(PyObject *code, PyObject *globals, PyObject *locals);
OPTIONAL PyObject *PyEval_GetBuiltins(void);
OPTIONAL PyObject *PyEval_GetFrame(void);
OPTIONAL void *PyEval_SaveThread(void);
OPTIONAL void PyEval_RestoreThread(void *thread);
OPTIONAL void PyEval_SetProfile(PyTraceFunction function, PyObject *data);
OPTIONAL void PyEval_SetTrace(PyTraceFunction function, PyObject *data);
OPTIONAL int PyFrame_GetLineNumber(PyObject *frame);
OPTIONAL void PyFrame_LocalsToFast(PyObject *frame, int clear); /* Not needed from 3.13 on. */
OPTIONAL int PyGILState_Ensure(void);
OPTIONAL void PyGILState_Release(int state);
OPTIONAL void *PyInterpreterState_Get(void); /* From 3.9 on. */
OPTIONAL void *PyInterpreterState_Main(void);

OPTIONAL PyObject *PySys_GetObject(const char *name);
OPTIONAL int PySys_AddAuditHook(int (*hook)(const char *, PyObject *, void *), void *data);
