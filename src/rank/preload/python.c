#include "rank/preload/python.h"

#include "rank/preload/join.h"
#include "rank/preload/link.h"
#include "rank/preload/python_debug.h"
#include "rank/preload/python_locals.h"
#include "rank/preload/torch_recorder.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_FRAMES = 1 << 16,
    MAX_LOCALS_BYTES = 1 << 20,
};

// The python executable ends after an uncaught exception. An embedded interpreter may go on.
static bool runs_script;
static bool is_debugged;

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
    size_t budget = MAX_LOCALS_BYTES;
    for (size_t i = 0; i < MAX_FRAMES && (code = descend(get(entry, "tb_frame"), "f_code")); i++) {
        put(fd, get(code, "co_name"));
        put(fd, descend(code, "co_filename"));
        put(fd, get(entry, "tb_lineno"));
        PyObject *frame = get(entry, "tb_frame");
        rk_python_locals_write(fd, frame, &budget);
        Py_DecRef(frame);
        entry = descend(entry, "tb_next");
    }
    Py_DecRef(entry);
    rk_link_share_exception(fd);
    close(fd);
}

static int audit(const char *event, PyObject *arguments, void *unused)
{
    (void)unused;
    if (is_debugged) {
        rk_python_debug_audit(event, arguments);
    }
    rk_torch_recorder_audit(event, arguments);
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

// Returns what follows @part in @text, or NULL. It is too early for the C library's functions.
static char *find(char *text, const char *part)
{
    char *rest = NULL;
    while (text && *text && !(rest = rk_variable_find((char *[]){text, NULL}, part))) {
        text++;
    }
    return rest;
}

// In development mode Python changes its allocator as it starts, and then aborts on freeing a hook
// that was added before.
static bool changes_allocator(char **argv, char **environment)
{
    for (; *argv; argv++) {
        char *rest = **argv == '-' ? find(*argv, "X") : NULL;
        if (rest && rk_variable_find((char *[]){*rest ? rest : argv[1], NULL}, "dev")) {
            return true;
        }
    }
    return rk_variable_find(environment, "PYTHONDEVMODE=") ||
           find(rk_variable_find(environment, "PYTHONMALLOC="), "debug");
}

const RkPythonHook *rk_python_find_hook(char **argv, char **environment)
{
    return PySys_AddAuditHook && !changes_allocator(argv, environment) ? &rk_python_hook : NULL;
}

void rk_python_add_hook(bool debugs)
{
    is_debugged = debugs;
    PySys_AddAuditHook(audit, NULL);
}
