#include "rank/preload/python_exception.h"

#include "rank/preload/link.h"
#include "rank/preload/python_debug.h"
#include "rank/preload/python_locals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_CAUSES = 8,
    MAX_FRAMES = 1 << 16,
    MAX_LOCALS_BYTES = 1 << 20,
    MAX_EARLIER = 4,
};

// Returns a new reference. Takes @object, which may be NULL.
static PyObject *descend(PyObject *object, const char *name)
{
    PyObject *attribute = object ? PyObject_GetAttrString(object, name) : NULL;
    PyErr_Clear();
    Py_DecRef(object);
    return attribute;
}

PyObject *rk_python_get(PyObject *object, const char *name)
{
    Py_IncRef(object);
    return descend(object, name);
}

PyObject *rk_python_peek(PyObject *object, const char *name)
{
    PyObject *attribute = rk_python_get(object, name);
    Py_DecRef(attribute);
    return attribute;
}

PyObject *rk_python_find_module(const char *name)
{
    PyObject *modules = PySys_GetObject("modules");
    return modules ? PyDict_GetItemString(modules, name) : NULL;
}

static PyObject *peek_unless_none(PyObject *object, const char *name)
{
    PyObject *attribute = rk_python_peek(object, name);
    return attribute == &_Py_NoneStruct ? NULL : attribute;
}

PyObject *rk_python_traceback_end(PyObject *traceback)
{
    for (PyObject *next; (next = peek_unless_none(traceback, "tb_next"));) {
        traceback = next;
    }
    return traceback == &_Py_NoneStruct ? NULL : traceback;
}

// As Python's own report does, this leaves out a context that `raise ... from None` has hidden.
static PyObject *find_earlier(PyObject *value)
{
    if (&PyExc_BaseExceptionGroup && PyErr_GivenExceptionMatches(value, PyExc_BaseExceptionGroup)) {
        PyObject *members = rk_python_peek(value, "exceptions");
        return members ? PyTuple_GetItem(members, 0) : NULL;
    }
    PyObject *cause = peek_unless_none(value, "__cause__");
    PyObject *is_hidden = rk_python_peek(value, "__suppress_context__");
    return cause || !is_hidden || PyLong_AsLong(is_hidden) ? cause
                                                           : peek_unless_none(value, "__context__");
}

PyObject *rk_python_exception_list_earlier(PyObject *value)
{
    PyObject *list = Py_BuildValue("[]"), *earlier = value;
    for (size_t i = 0;
         list && i < MAX_EARLIER && (earlier = find_earlier(earlier)) && earlier != value; i++) {
        // One that was only made, or has come from another process, has no frames.
        if (peek_unless_none(earlier, "__traceback__")) {
            PyList_Append(list, earlier);
        }
    }
    PyErr_Clear();
    return list;
}

static void put_text(int fd, const char *text)
{
    (void)!write(fd, text, strlen(text) + 1);
}

// Writes str(@object) and the byte @end. Takes @object, which may be NULL.
static void put_with_end(int fd, PyObject *object, char end)
{
    PyObject *text = object ? PyObject_Str(object) : NULL;
    PyObject *bytes = text ? PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape") : NULL;
    const char *chars = bytes ? PyBytes_AsString(bytes) : "";
    PyErr_Clear();
    (void)!write(fd, chars, strlen(chars));
    (void)!write(fd, &end, 1);
    Py_DecRef(bytes);
    Py_DecRef(text);
    Py_DecRef(object);
}

static void put(int fd, PyObject *object)
{
    put_with_end(fd, object, '\0');
}

// Writes a line for each exception that was being handled when @value was raised. None has no
// context, which ends the chain.
static void put_causes(int fd, PyObject *value)
{
    PyObject *cause = rk_python_get(value, "__context__");
    for (int i = 0; cause && i < MAX_CAUSES; i++) {
        PyObject *earlier = rk_python_get(cause, "__context__");
        put_with_end(fd, cause, '\n');
        cause = earlier;
    }
    Py_DecRef(cause);
    put(fd, NULL);
}

// Variables take at most @budget bytes.
static void put_exception(int fd, const char *kind, RkPythonException exception, size_t budget)
{
    put_text(fd, kind);
    Py_IncRef(exception.thread);
    put(fd, exception.thread);
    put(fd, descend(PyObject_Type(exception.value), "__name__"));
    Py_IncRef(exception.value);
    put(fd, exception.value);
    put_causes(fd, exception.value);
    PyObject *entry = exception.traceback, *code;
    Py_IncRef(entry);
    for (size_t i = 0;
         i < MAX_FRAMES && (code = descend(rk_python_get(entry, "tb_frame"), "f_code")); i++) {
        put_text(fd, "frame");
        put(fd, rk_python_get(code, "co_name"));
        put(fd, descend(code, "co_filename"));
        put(fd, rk_python_get(entry, "tb_lineno"));
        PyObject *frame = rk_python_get(entry, "tb_frame");
        rk_python_locals_write(fd, frame, &budget);
        Py_DecRef(frame);
        entry = descend(entry, "tb_next");
    }
    Py_DecRef(entry);
}

static void keep_copy(int fd)
{
    static pid_t owner;
    static char *kept;
    size_t old_size = owner == getpid() ? rk_python_hook.traceback_bytes : 0;
    off_t size = lseek(fd, 0, SEEK_CUR);
    char *longer = size > 0 ? malloc(old_size + size) : NULL;
    if (!longer || pread(fd, longer + old_size, size, 0) != size) {
        free(longer);
        return;
    }
    // Without a GIL another thread may be here too, so the old copy is never freed.
    memcpy(longer, kept ? kept : "", old_size);
    kept = longer;
    owner = getpid();
    rk_python_hook.tracebacks = (uintptr_t)longer;
    rk_python_hook.traceback_bytes = old_size + size;
}

void rk_python_exception_send(RkPythonException exception)
{
    int fd = memfd_create("rankle-exception", MFD_CLOEXEC);
    if (fd < 0) {
        return;
    }
    put_exception(fd, "exception", exception, exception.thread ? 0 : MAX_LOCALS_BYTES);
    PyObject *list = rk_python_exception_list_earlier(exception.value);
    for (ssize_t i = 0; list && i < PyList_Size(list); i++) {
        PyObject *value = PyList_GetItem(list, i);
        RkPythonException earlier = {value, rk_python_peek(value, "__traceback__"),
                                     exception.thread};
        put_exception(fd, "handled", earlier, 0);
    }
    Py_DecRef(list);
    keep_copy(fd);
    rk_link_share_exception(fd, exception.thread != NULL);
    close(fd);
}
