#include "preload/python.h"

#include "preload/link.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_FRAMES = 1 << 16,
};

// From CPython's stable interface, but for the first.
typedef struct PyObject PyObject;
#define OPTIONAL __attribute__((weak, visibility("default")))
OPTIONAL int PySys_AddAuditHook(int (*hook)(const char *, PyObject *, void *), void *data);
OPTIONAL PyObject *PyEval_GetFrame(void);
OPTIONAL PyObject *PyTuple_GetItem(PyObject *tuple, ssize_t index);
OPTIONAL PyObject *PyObject_GetAttrString(PyObject *object, const char *name);
OPTIONAL PyObject *PyObject_Str(PyObject *object);
OPTIONAL PyObject *PyUnicode_AsEncodedString(PyObject *text, const char *encoding,
                                             const char *errors);
OPTIONAL char *PyBytes_AsString(PyObject *bytes);
OPTIONAL void PyErr_Clear(void);
OPTIONAL void Py_IncRef(PyObject *object);
OPTIONAL void Py_DecRef(PyObject *object);

// Only the stock interpreter ends after printing an exception. One that is embedded may go on.
static bool runs_script;

// Returns a new reference. Takes @object, which may be NULL.
static PyObject *descend(PyObject *object, const char *name)
{
    PyObject *attribute = object ? PyObject_GetAttrString(object, name) : NULL;
    PyErr_Clear();
    Py_DecRef(object);
    return attribute;
}

static PyObject *get(PyObject *object, const char *name)
{
    Py_IncRef(object);
    return descend(object, name);
}

// Writes str(@object) and a zero byte. Takes @object, which may be NULL.
static void put(int fd, PyObject *object)
{
    PyObject *text = object ? PyObject_Str(object) : NULL;
    PyObject *bytes = text ? PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape") : NULL;
    const char *chars = bytes ? PyBytes_AsString(bytes) : "";
    PyErr_Clear();
    (void)!write(fd, chars, strlen(chars) + 1);
    Py_DecRef(bytes);
    Py_DecRef(text);
    Py_DecRef(object);
}

// @arguments are the hook, and the exception's type, value and traceback.
static void send_exception(PyObject *arguments)
{
    int fd = memfd_create("rankle-exception", MFD_CLOEXEC);
    if (fd < 0) {
        return;
    }
    PyObject *value = PyTuple_GetItem(arguments, 2), *entry = PyTuple_GetItem(arguments, 3);
    put(fd, get(PyTuple_GetItem(arguments, 1), "__name__"));
    Py_IncRef(value);
    put(fd, value);
    Py_IncRef(entry);
    PyObject *code;
    for (size_t i = 0; i < MAX_FRAMES && (code = descend(get(entry, "tb_frame"), "f_code")); i++) {
        put(fd, get(code, "co_name"));
        put(fd, descend(code, "co_filename"));
        put(fd, get(entry, "tb_lineno"));
        entry = descend(entry, "tb_next");
    }
    Py_DecRef(entry);
    rk_link_share_exception(fd);
    close(fd);
}

static int audit(const char *event, PyObject *arguments, void *unused)
{
    (void)unused;
    if (strncmp(event, "cpython.run_", strlen("cpython.run_")) == 0) {
        runs_script = strcmp(event, "cpython.run_file") == 0 ||
                      strcmp(event, "cpython.run_module") == 0 ||
                      strcmp(event, "cpython.run_command") == 0;
    } else if (runs_script && strcmp(event, "sys.excepthook") == 0 && !PyEval_GetFrame() &&
               gettid() == getpid()) {
        send_exception(arguments);
    }
    return 0;
}

// In development mode Python changes its allocator as it starts, and then aborts on freeing a hook
// that was added before.
static bool changes_allocator(char **argv)
{
    for (; *argv; argv++) {
        const char *option = **argv == '-' ? strchr(*argv, 'X') : NULL;
        const char *value = !option ? NULL : option[1] ? option + 1 : argv[1];
        if (value && strncmp(value, "dev", strlen("dev")) == 0) {
            return true;
        }
    }
    const char *allocator = getenv("PYTHONMALLOC");
    return getenv("PYTHONDEVMODE") || (allocator && strstr(allocator, "debug"));
}

void rk_python_add_hook(char **argv)
{
    if (PySys_AddAuditHook && !changes_allocator(argv)) {
        PySys_AddAuditHook(audit, NULL);
    }
}
