#include "rank/preload/python_uncaught.h"

#include "rank/preload/link.h"
#include "rank/preload/python_debug.h"

#include <string.h>
#include <unistd.h>

// The names are exported so that Rankle can leave these frames out of the stacks that it shows.
#define EXPORTED __attribute__((visibility("default"), noinline))
EXPORTED void rankle_python_post_mortem(RkPythonException exception);
EXPORTED PyObject *rankle_python_start_thread(PyObject *module, PyObject *arguments);
EXPORTED PyObject *rankle_python_end_thread(PyObject *own_hook, PyObject *thread);

enum {
    MAX_THREAD_SITES = 16,
    POLL_US = 10000,
    MAX_POLLS = RK_LINK_PATIENCE_S * (1000000 / POLL_US),
};

static volatile RkPythonHook *const hook = &rk_python_hook;
static pid_t child_pid;
static PyObject *(*own_start)(PyObject *module, PyObject *arguments); // _thread.start_new_thread

void rk_python_uncaught_note_child(void)
{
    child_pid = getpid();
}

static bool is_error(PyObject *value)
{
    return value && value != &_Py_NoneStruct &&
           !PyErr_GivenExceptionMatches(value, PyExc_SystemExit) &&
           !PyErr_GivenExceptionMatches(value, PyExc_KeyboardInterrupt);
}

static bool has_debugger(void)
{
    return hook->debugged_pid == getpid();
}

// The polls are counted, and not timed, since the process is stopped while gdb attaches.
static bool await_debugger(void)
{
    bool is_coming = !has_debugger() && rk_link_offer_post_mortem(child_pid == getpid());
    for (size_t i = 0; is_coming && !has_debugger() && i < MAX_POLLS; i++) {
        usleep(POLL_US);
    }
    return has_debugger();
}

// The process goes on after a thread's exception, so no helper is started for that.
void rankle_python_post_mortem(RkPythonException exception)
{
    hook->awaits_debugger += !exception.thread;
    if (exception.thread ? has_debugger() && rk_python_debug_has_helper() : await_debugger()) {
        rk_python_debug_stop_uncaught(
            Py_BuildValue("(OONO)", exception.value, exception.traceback,
                          rk_python_exception_list_earlier(exception.value),
                          exception.thread ? exception.thread : &_Py_NoneStruct));
    }
    hook->awaits_debugger -= !exception.thread;
}

void rk_python_uncaught_take(PyObject *value, PyObject *traceback)
{
    // An exception that was taken on its way out comes again at its end. A `finally` block or a
    // handler may have raised another in its place by then.
    static pid_t taken_pid;
    if (!is_error(value) || taken_pid == getpid()) {
        return;
    }
    taken_pid = getpid();
    RkPythonException exception = {value, traceback};
    rk_python_exception_send(exception);
    // A script that cannot be compiled has no frame to stop in.
    if (rk_python_traceback_end(traceback)) {
        rankle_python_post_mortem(exception);
    }
}

// A server may lose a thread with each request, so each line is told of once.
static bool is_new_site(PyObject *traceback)
{
    static struct {
        const PyObject *code; // It is only compared.
        long line;
    } sites[MAX_THREAD_SITES];
    static size_t n_sites;
    PyObject *end = rk_python_traceback_end(traceback), *number = rk_python_get(end, "tb_lineno");
    const PyObject *code = rk_python_peek(rk_python_peek(end, "tb_frame"), "f_code");
    long line = number ? PyLong_AsLong(number) : 0;
    Py_DecRef(number);
    for (size_t i = 0; i < n_sites && i < MAX_THREAD_SITES; i++) {
        if (sites[i].code == code && sites[i].line == line) {
            return false;
        }
    }
    size_t at = __atomic_fetch_add(&n_sites, 1, __ATOMIC_RELAXED);
    if (at < MAX_THREAD_SITES) {
        sites[at].code = code;
        sites[at].line = line;
    }
    return at < MAX_THREAD_SITES;
}

// Stands in for the function by which a Thread calls threading.excepthook, since the program may
// set that hook at any time.
PyObject *rankle_python_end_thread(PyObject *own_hook, PyObject *thread)
{
    PyObject *type;
    RkPythonException exception = {.thread = rk_python_get(thread, "_name")};
    PyErr_GetExcInfo(&type, &exception.value, &exception.traceback);
    if (exception.thread && exception.traceback && is_error(exception.value)) {
        if (is_new_site(exception.traceback)) {
            PyErr_Clear();
            rk_python_exception_send(exception);
        }
        PyErr_Clear();
        rankle_python_post_mortem(exception);
    }
    Py_DecRef(type);
    Py_DecRef(exception.value);
    Py_DecRef(exception.traceback);
    Py_DecRef(exception.thread);
    return PyObject_CallFunction(own_hook, "(O)", thread);
}

// @arguments are those with which a thread is started. The first is a method of its Thread.
static void watch_thread(PyObject *arguments)
{
    static PyMethodDef definition = {"invoke_excepthook", rankle_python_end_thread,
                                     PY_ONE_ARGUMENT};
    PyObject *function = PyTuple_Size(arguments) > 0 ? PyTuple_GetItem(arguments, 0) : NULL;
    PyObject *type = function ? PyObject_Type(function) : NULL;
    Py_DecRef(type);
    // Any other callable might have a __getattr__ of the program's.
    PyObject *members = type == &PyMethod_Type
                            ? rk_python_get(rk_python_peek(function, "__self__"), "__dict__")
                            : NULL;
    PyObject *own_hook = members ? PyDict_GetItemString(members, "_invoke_excepthook") : NULL;
    PyObject *stand_in = own_hook ? PyCFunction_NewEx(&definition, own_hook, NULL) : NULL;
    if (stand_in) {
        PyDict_SetItemString(members, "_invoke_excepthook", stand_in);
    }
    PyErr_Clear();
    Py_DecRef(stand_in);
    Py_DecRef(members);
}

PyObject *rankle_python_start_thread(PyObject *module, PyObject *arguments)
{
    watch_thread(arguments);
    return own_start(module, arguments);
}

// Before 3.13 threading calls a function whose audit event most versions lack. The module takes its
// copy of that function as it is imported. The stand-in has the same name, module and text, so that
// it is pickled and inspected alike.
static void stand_in_for_start(void)
{
    static PyMethodDef definition = {"start_new_thread", rankle_python_start_thread,
                                     PY_TUPLE_OF_ARGUMENTS};
    PyObject *module = rk_python_find_module("_thread"),
             *members = rk_python_peek(module, "__dict__");
    PyObject *own = members && !PyDict_GetItemString(members, "start_joinable_thread")
                        ? PyDict_GetItemString(members, definition.name)
                        : NULL;
    void *call =
        own && PyCFunction_GetFlags(own) == definition.flags ? PyCFunction_GetFunction(own) : NULL;
    if (call && call != (void *)definition.call && (!own_start || call == (void *)own_start)) {
        own_start = call;
        PyObject *doc = definition.doc ? NULL : rk_python_get(own, "__doc__"); // It is never freed.
        definition.doc = doc ? PyUnicode_AsUTF8AndSize(doc, NULL) : definition.doc;
        PyObject *stand_in =
            PyCFunction_NewEx(&definition, module, rk_python_peek(own, "__module__"));
        if (stand_in) {
            PyDict_SetItemString(members, definition.name, stand_in);
        }
        Py_DecRef(stand_in);
    }
    PyErr_Clear();
}

void rk_python_uncaught_audit(const char *event, PyObject *arguments)
{
    if (strcmp(event, "_thread.start_joinable_thread") == 0) {
        watch_thread(arguments);
    } else if (strcmp(event, "import") == 0) {
        const char *name = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(arguments, 0), NULL);
        PyErr_Clear();
        if (name && strcmp(name, "threading") == 0) {
            stand_in_for_start();
        }
    }
}
