#include "rank/preload/python_exception.h"

#include "rank/preload/link.h"
#include "rank/preload/python_locals.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_CAUSES = 8,
    MAX_FRAMES = 1 << 16,
    MAX_LOCALS_BYTES = 1 << 20,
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

void rk_python_exception_send(PyObject *value, PyObject *traceback)
{
    int fd = memfd_create("rankle-exception", MFD_CLOEXEC);
    if (fd < 0) {
        return;
    }
    PyObject *entry = traceback;
    put(fd, descend(PyObject_Type(value), "__name__"));
    Py_IncRef(value);
    put(fd, value);
    put_causes(fd, value);
    Py_IncRef(entry);
    PyObject *code;
    size_t budget = MAX_LOCALS_BYTES;
    for (size_t i = 0;
         i < MAX_FRAMES && (code = descend(rk_python_get(entry, "tb_frame"), "f_code")); i++) {
        put(fd, rk_python_get(code, "co_name"));
        put(fd, descend(code, "co_filename"));
        put(fd, rk_python_get(entry, "tb_lineno"));
        PyObject *frame = rk_python_get(entry, "tb_frame");
        rk_python_locals_write(fd, frame, &budget);
        Py_DecRef(frame);
        entry = descend(entry, "tb_next");
    }
    Py_DecRef(entry);
    rk_link_share_exception(fd);
    close(fd);
}
