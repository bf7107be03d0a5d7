#include "rank/preload/python_locals.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_FRAME_BYTES = 3000,
    MAX_EXAMINED = 512,
    MAX_CHARACTERS = 48,
    MAX_SUMMED_CHARACTERS = 1 << 20,
};

// Returns a value of a built-in type that stands for @value, as a new reference; or NULL.
static PyObject *simplify(PyObject *value, bool *is_cut)
{
    PyObject *type = PyObject_Type(value);
    Py_DecRef(type); // The value keeps its type alive.
    int overflow = 0;
    if (type == &PyUnicode_Type) {
        *is_cut = PyUnicode_GetLength(value) > MAX_CHARACTERS;
        return PyUnicode_Substring(value, 0, MAX_CHARACTERS);
    }
    if (PyType_IsSubtype(type, &PyFloat_Type)) {
        return Py_BuildValue("d", PyFloat_AsDouble(value)); // NumPy's float64 is one.
    }
    if (type == &PyLong_Type) {
        PyLong_AsLongLongAndOverflow(value, &overflow);
    } else if (type != &PyBool_Type && value != &_Py_NoneStruct) {
        return NULL;
    }
    return overflow ? NULL : Py_BuildValue("O", value);
}

// Writes a tab and a checksum of the whole @string, so that ranks do not merge by its start.
static void format_checksum(PyObject *string, char *text, size_t room)
{
    ssize_t size = 0;
    // The string would keep a copy as UTF-8 of its own.
    bool is_short = PyUnicode_GetLength(string) <= MAX_SUMMED_CHARACTERS;
    const char *bytes = is_short ? PyUnicode_AsUTF8AndSize(string, &size) : NULL;
    PyErr_Clear();
    unsigned long long hash = 0xcbf29ce484222325; // This is FNV-1a.
    for (ssize_t i = 0; bytes && i < size; i++) {
        hash = (hash ^ (unsigned char)bytes[i]) * 0x100000001b3;
    }
    snprintf(text, room, "\t%012llx%s", hash & 0xffffffffffff, bytes ? "" : "?");
}

// Returns the length of the line that it has put at @line, or 0.
static size_t format(PyObject *name, PyObject *value, char *line, size_t room)
{
    bool is_cut = false;
    const char *chars = PyUnicode_AsUTF8AndSize(name, NULL);
    PyErr_Clear();
    PyObject *simple = chars && strncmp(chars, "__", 2) != 0 && !strpbrk(chars, "=\n")
                           ? simplify(value, &is_cut)
                           : NULL;
    PyObject *repr = simple ? PyObject_Repr(simple) : NULL;
    const char *text = repr ? PyUnicode_AsUTF8AndSize(repr, NULL) : NULL;
    char checksum[16] = "";
    if (text && is_cut) {
        format_checksum(value, checksum, sizeof checksum);
    }
    int length =
        text ? snprintf(line, room, "%s=%s%s%s\n", chars, text, is_cut ? "…" : "", checksum) : 0;
    PyErr_Clear();
    Py_DecRef(repr);
    Py_DecRef(simple);
    return length > 0 && (size_t)length < room ? length : 0;
}

void rk_python_locals_write(int fd, PyObject *frame, size_t *budget)
{
    char lines[MAX_FRAME_BYTES];
    size_t used = 0;
    PyObject *locals = *budget >= sizeof lines ? PyObject_GetAttrString(frame, "f_locals") : NULL;
    PyObject *type = locals ? PyObject_Type(locals) : NULL;
    // The body of a class may have a mapping of the program's own.
    PyObject *items = type && (type == &PyDict_Type || type == &PyFrameLocalsProxy_Type)
                          ? PyMapping_Items(locals)
                          : NULL;
    PyErr_Clear();
    // After `from x import *` the script's own come last.
    ssize_t count = items ? PyList_Size(items) : 0;
    for (ssize_t i = count > MAX_EXAMINED ? count - MAX_EXAMINED : 0; i < count; i++) {
        PyObject *item = PyList_GetItem(items, i);
        used += format(PyTuple_GetItem(item, 0), PyTuple_GetItem(item, 1), lines + used,
                       sizeof lines - used);
    }
    lines[used] = '\0';
    *budget -= used;
    (void)!write(fd, lines, used + 1);
    Py_DecRef(items);
    Py_DecRef(type);
    Py_DecRef(locals);
}
