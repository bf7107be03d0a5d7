/* python_attach.c: librankle-python.so, which starts Python's hook (preload/python_debug.h) in a
 * job that a debugger has attached to, and ends it when that debugger is gone.
 *
 * The interpreter loads it as an extension module, at a point of its own choosing; see
 * node/control/python_entry.h. The import is made to fail, so that it leaves no module behind. */
#include "rank/preload/python_debug.h"
#include "rank/python_attach/settrace_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

// NOLINTNEXTLINE(readability-identifier-naming): CPython looks for this name.
EXPORTED PyObject *PyInit_rankle_python(void);

void rankle_python_stop(void);
int rankle_python_trace(PyObject *unused, PyObject *frame, int event, PyObject *argument);

OPTIONAL void PyErr_SetString(PyObject *type, const char *message);
OPTIONAL PyObject *PyObject_CallMethod(PyObject *object, const char *name, const char *format, ...);
OPTIONAL int PyUnicode_CompareWithASCIIString(PyObject *text, const char *other);
OPTIONAL void *PyInterpreterState_ThreadHead(void *interpreter);
OPTIONAL void *PyThreadState_Next(void *thread);
OPTIONAL void *PyThreadState_Swap(void *thread);
OPTIONAL PyObject *Py_NewRef(PyObject *object);                                    // From 3.10 on.
OPTIONAL void PyEval_SetTraceAllThreads(PyTraceFunction function, PyObject *data); // From 3.12 on.
// NOLINTNEXTLINE(bugprone-reserved-identifier): CPython's name, from 3.9 to 3.12.
OPTIONAL int _PyEval_SetTrace(void *thread, PyTraceFunction function, PyObject *data);
OPTIONAL extern PyObject *PyExc_ImportError;

enum {
    EVENTS_BETWEEN_CLOCK_READS = 64,
    TRACER_CHECK_MS = 200,
    STATUS_BYTES = 1024, // TracerPid is among the first lines.
    TURN_US = 1000,
    MAX_TURNS = 5000,
};

static volatile RkPythonHook *const hook = &rk_python_hook;
static atomic_bool is_starting, traces_all_threads;
static __thread const PyObject *importing_frame;
static __thread uint32_t n_events;
static __thread int64_t next_check_ms;

// Returns -1 if it cannot be read, as when the program has no descriptor to spare.
static long read_tracer(void)
{
    static const char key[] = "\nTracerPid:";
    char status[STATUS_BYTES] = "";
    int saved_errno = errno, fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    const char *line =
        fd >= 0 && read(fd, status, sizeof status - 1) > 0 ? strstr(status, key) : NULL;
    if (fd >= 0) {
        close(fd);
    }
    long tracer = line ? strtol(line + strlen(key), NULL, 10) : -1;
    errno = saved_errno;
    return tracer;
}

static bool has_debugger(void)
{
    long tracer = hook->tracer > 0 ? read_tracer() : -1;
    return hook->tracer && (tracer < 0 || tracer == hook->tracer);
}

// A debugger that is killed cannot tell the helper to leave.
static void leave_if_abandoned(void)
{
    struct timespec now;
    if (++n_events % EVENTS_BETWEEN_CLOCK_READS || clock_gettime(CLOCK_MONOTONIC, &now) != 0) {
        return;
    }
    int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (now_ms >= next_check_ms && !has_debugger()) {
        strcpy(rk_python_hook.request, RK_PYTHON_LEAVE_REQUEST);
        hook->addressee = -1;
    }
    next_check_ms = now_ms >= next_check_ms ? now_ms + TRACER_CHECK_MS : next_check_ms;
}

// Takes @object, which may be NULL.
static bool is_something(PyObject *object)
{
    bool result = object && object != &_Py_NoneStruct;
    Py_DecRef(object);
    PyErr_Clear();
    return result;
}

static PyObject *find_module(const char *name)
{
    return PyDict_GetItemString(PySys_GetObject("modules"), name);
}

// A tool that traces all threads, as coverage does, also tells the threading module.
static bool has_own_trace(void)
{
    PyObject *threading = find_module("threading");
    return is_something(PyObject_CallFunction(PySys_GetObject("gettrace"), NULL)) ||
           (threading && is_something(PyObject_GetAttrString(threading, "_trace_hook")));
}

// Lets the helper place the breakpoints that wait for this module. An audit hook would tell, but
// could never be removed.
static void notice_module(PyObject *frame)
{
    // From 3.10 on a module begins before its second line, which rules most calls out quickly.
    if (!hook->orders[hook->generation % 2][0] || (Py_NewRef && PyFrame_GetLineNumber(frame) > 1)) {
        return;
    }
    PyObject *code = PyObject_GetAttrString(frame, "f_code");
    PyObject *name = code ? PyObject_GetAttrString(code, "co_name") : NULL;
    PyObject *arguments = name && PyUnicode_CompareWithASCIIString(name, "<module>") == 0
                              ? Py_BuildValue("(O)", code)
                              : NULL;
    if (arguments) {
        rk_python_debug_audit("exec", arguments);
    }
    PyErr_Clear();
    Py_DecRef(arguments);
    Py_DecRef(name);
    Py_DecRef(code);
}

static bool admit_event(PyObject *frame, int event)
{
    if (frame == importing_frame) {
        importing_frame = event == PY_TRACE_RETURN ? NULL : frame;
        return false;
    }
    if (rk_python_debug_is_active()) {
        leave_if_abandoned();
        if (event == PY_TRACE_CALL) {
            notice_module(frame);
        }
        return true;
    }
    rk_settrace_unwatch();
    if (atomic_exchange(&traces_all_threads, false) && !has_own_trace()) {
        // From 3.12 on all code stays instrumented while any thread is traced, even one that
        // sleeps.
        PyEval_SetTraceAllThreads(NULL, NULL);
    }
    return true;
}

static void trace_all_threads(void)
{
    if (PyEval_SetTraceAllThreads) {
        PyEval_SetTraceAllThreads(rankle_python_trace, NULL);
        traces_all_threads = true;
        return;
    }
    for (void *thread = PyInterpreterState_ThreadHead(PyInterpreterState_Main()); thread;
         thread = PyThreadState_Next(thread)) {
        if (_PyEval_SetTrace) {
            _PyEval_SetTrace(thread, rankle_python_trace, NULL);
        } else {
            void *own = PyThreadState_Swap(thread);
            PyEval_SetTrace(rankle_python_trace, NULL);
            PyThreadState_Swap(own);
        }
    }
}

static void start_hook(void)
{
    if (!rk_python_debug_is_active()) {
        if (has_own_trace()) {
            hook->report = (uintptr_t)RK_PYTHON_OWN_TRACE;
            hook->report_bytes = strlen(RK_PYTHON_OWN_TRACE);
            hook->tracer = 0;
            rankle_python_stop();
            return;
        }
        int32_t addressee = hook->addressee;
        rk_python_debug_gate = admit_event;
        rk_python_debug_restart();
        hook->addressee = hook->addressee ? hook->addressee : addressee;
    }
    if (rk_python_debug_is_active()) {
        importing_frame = PyEval_GetFrame();
        trace_all_threads();
        rk_settrace_watch();
    }
}

// From 3.14 on each thread comes here, and must not run on before it is traced.
static bool await_turn(void)
{
    for (int i = 0; i < MAX_TURNS; i++) {
        if (!atomic_exchange(&is_starting, true)) {
            return true;
        }
        void *thread = PyEval_SaveThread();
        usleep(TURN_US);
        PyEval_RestoreThread(thread);
    }
    return false;
}

PyObject *PyInit_rankle_python(void)
{
    bool is_main = !PyInterpreterState_Get || PyInterpreterState_Get() == PyInterpreterState_Main();
    // The job may have been released before it came to this.
    if (is_main && has_debugger() && await_turn()) {
        start_hook();
        is_starting = false;
    }
    PyErr_SetString(PyExc_ImportError, RK_PYTHON_MODULE " is no module");
    return NULL;
}
