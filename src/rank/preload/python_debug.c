#include "rank/preload/python_debug.h"

#include "rank/preload/python_interruption.h"
#include "rank/preload/python_native_threads.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

// Only these two appear in a stopped thread's stack. They are exported so that Rankle recognises
// their frames.
#define EXPORTED __attribute__((visibility("default"), noinline))
EXPORTED void rankle_python_stop(void);
EXPORTED void rankle_python_serve(void);
EXPORTED void rankle_python_consult(PyObject *frame, int event, PyObject *value);
EXPORTED int rankle_python_trace(PyObject *unused, PyObject *frame, int event, PyObject *argument);
EXPORTED int rankle_python_profile(PyObject *unused, PyObject *frame, int event,
                                   PyObject *function);

RK_PYTHON_SOURCE(rk_python_code, "python_code.py");
RK_PYTHON_SOURCE(rk_python_values, "python_values.py");
RK_PYTHON_SOURCE(rk_python_array_functions, "python_array_functions.py");
RK_PYTHON_SOURCE(rk_python_expressions, "python_expressions.py");
RK_PYTHON_SOURCE(rk_python_breakpoints, "python_breakpoints.py");
RK_PYTHON_SOURCE(rk_python_motion, "python_motion.py");
RK_PYTHON_SOURCE(rk_python_helper, "python_helper.py");
RK_PYTHON_SOURCE(rk_python_stops, "python_stops.py");
RK_PYTHON_SOURCE(rk_python_contents, "python_contents.py");
RK_PYTHON_SOURCE(rk_python_watch, "python_watch.py");

enum {
    UNCAUGHT = -2,
    NO_EVENT = -1,
    FILTER_BYTES = 4096,
    TURN_US = 1000,
    MAX_TRIES = 3,
};

RkPythonHook rk_python_hook;
// The name by which an agent finds it in a stripped library.
extern RkPythonHook rankle_python_hook
    __attribute__((alias("rk_python_hook"), visibility("default")));
RkPythonGate rk_python_debug_gate;
static volatile RkPythonHook *const hook = &rk_python_hook;

// The GIL guards these.
static PyObject *serve, *is_from_handler, *get_profile, *get_trace;
static bool has_started, is_holding;
static uint32_t generation;
static struct {
    char lines[FILTER_BYTES];
    const PyObject *target;
    bool wants_calls, wants_native_calls, wants_exceptions, has_left;
} filter;
static PyObject *last_answer; // Owns the text that hook->report points to.

// It may have a GIL of its own, and cannot use the helper. So the main interpreter reports it.
static atomic_bool has_new_subinterpreter;

static __thread bool is_consulting, is_profiling;
static __thread bool may_load_library; // Before its next trace event.

void rankle_python_stop(void)
{
    __asm__ volatile("" ::: "memory");
}

static bool is_addressed(void)
{
    return hook->addressee && (hook->addressee < 0 || hook->addressee == gettid());
}

// A call that a signal's handler has ended is made again, or the debugger's request would be lost.
static PyObject *call_helper(PyObject *arguments)
{
    PyObject *answer = NULL;
    for (int i = 0; !answer && i < MAX_TRIES; i++) {
        rk_python_interruption_run_handlers();
        answer = PyObject_Call(serve, arguments, NULL);
        if (!answer && !rk_python_interruption_take(is_from_handler)) {
            break;
        }
    }
    return answer;
}

// Takes @value, a tuple. Returns the helper's answer, or NULL if that has failed.
static PyObject *ask_helper(PyObject *frame, int event, PyObject *value)
{
    bool has_orders = generation != hook->generation, has_request = is_addressed();
    generation = hook->generation;
    hook->addressee = has_request ? 0 : hook->addressee;
    PyObject *arguments = Py_BuildValue("(OiNyy)", frame ? frame : &_Py_NoneStruct, event, value,
                                        has_orders ? rk_python_hook.orders[generation % 2] : NULL,
                                        has_request ? rk_python_hook.request : NULL);
    PyObject *answer = arguments ? call_helper(arguments) : NULL;
    Py_DecRef(arguments);
    if (answer) {
        memcpy(filter.lines, PyBytes_AsString(PyTuple_GetItem(answer, 1)), sizeof filter.lines);
        filter.wants_exceptions = PyBytes_Size(PyTuple_GetItem(answer, 1)) > FILTER_BYTES;
        filter.target = PyTuple_GetItem(answer, 2);
        filter.wants_calls = PyLong_AsLong(PyTuple_GetItem(answer, 3));
        filter.wants_native_calls = PyLong_AsLong(PyTuple_GetItem(answer, 3)) > 1;
        filter.has_left = !PyLong_AsLong(PyTuple_GetItem(answer, 4));
    }
    return answer;
}

// Returns whether @answer, which it takes, has a report.
static bool publish(PyObject *answer)
{
    PyObject *report = PyTuple_GetItem(answer, 0), *before = last_answer;
    last_answer = answer;
    Py_DecRef(before);
    hook->report = (uintptr_t)PyBytes_AsString(report);
    hook->report_bytes = PyBytes_Size(report);
    return hook->report_bytes > 0;
}

// Python reports calls of C functions only to a profile function. If the program has set its own,
// that one stays.
static void update_profile(void)
{
    bool is_wanted = filter.wants_native_calls;
    PyObject *own = is_wanted == is_profiling ? NULL : PyObject_CallFunction(get_profile, NULL);
    PyObject *none = Py_BuildValue("");
    if (own == none) {
        PyEval_SetProfile(is_wanted ? rankle_python_profile : NULL, NULL);
        is_profiling = is_wanted;
    }
    Py_DecRef(none);
    Py_DecRef(own);
}

// The hook has room for one report, so only one thread at a time may stop.
static void await_turn(void)
{
    while (is_holding) {
        void *thread = PyEval_SaveThread();
        usleep(TURN_US);
        PyEval_RestoreThread(thread);
    }
}

void rankle_python_consult(PyObject *frame, int event, PyObject *value)
{
    int saved_errno = errno;
    is_consulting = true;
    PyObject *answer = ask_helper(frame, event, value);
    if (answer && PyBytes_Size(PyTuple_GetItem(answer, 0)) > 0) {
        await_turn();
        is_holding = true;
        while (answer && publish(answer)) {
            rankle_python_stop();
            answer = ask_helper(frame, NO_EVENT, Py_BuildValue("()"));
        }
        is_holding = false;
    } else {
        Py_DecRef(answer);
    }
    PyErr_Clear();
    update_profile();
    is_consulting = false;
    errno = saved_errno;
}

void rankle_python_serve(void)
{
    int saved_errno = errno, state = PyGILState_Ensure();
    bool was_consulting = is_consulting;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    is_consulting = true;
    PyObject *answer = serve ? ask_helper(PyEval_GetFrame(), NO_EVENT, Py_BuildValue("()")) : NULL;
    hook->report_bytes = 0;
    if (answer) {
        publish(answer);
    }
    is_consulting = was_consulting;
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(state);
    errno = saved_errno;
}

static PyObject *set_trace(PyTraceFunction function)
{
    bool was_consulting = is_consulting;
    is_consulting = true;
    PyEval_SetTrace(function, NULL);
    is_consulting = was_consulting;
    return Py_BuildValue("");
}

// A thread that has taken the GIL and has no Python frame may have a new thread state, which
// nothing traces yet.
static void trace_native_thread(void)
{
    if (is_consulting || !Py_IsInitialized() || !rk_python_debug_has_helper() ||
        PyEval_GetFrame()) {
        return;
    }
    int saved_errno = errno;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *own = PyObject_CallFunction(get_trace, NULL);
    if (own == &_Py_NoneStruct) {
        Py_DecRef(set_trace(rankle_python_trace));
    }
    Py_DecRef(own);
    PyErr_Restore(type, value, traceback);
    errno = saved_errno;
}

int rankle_python_trace(PyObject *unused, PyObject *frame, int event, PyObject *argument)
{
    (void)unused;
    if (is_consulting || (rk_python_debug_gate && !rk_python_debug_gate(frame, event))) {
        return 0;
    }
    if (filter.has_left) {
        rk_python_native_threads_unwatch();
        Py_DecRef(set_trace(NULL));
        return rk_python_interruption_raise();
    }
    if (may_load_library) {
        may_load_library = false;
        rk_python_native_threads_watch(trace_native_thread);
    }
    if (has_new_subinterpreter) {
        has_new_subinterpreter = false;
        rankle_python_consult(frame, NO_EVENT, Py_BuildValue("(s())", "subinterpreter"));
    }
    bool matters =
        generation != hook->generation || is_addressed() || frame == filter.target ||
        (event == PY_TRACE_CALL && filter.wants_calls) ||
        (event == PY_TRACE_EXCEPTION && filter.wants_exceptions) ||
        (event == PY_TRACE_LINE && filter.lines[PyFrame_GetLineNumber(frame) & (FILTER_BYTES - 1)]);
    if (matters) {
        rankle_python_consult(frame, event, Py_BuildValue(argument ? "(O)" : "()", argument));
    }
    return rk_python_interruption_raise();
}

int rankle_python_profile(PyObject *unused, PyObject *frame, int event, PyObject *function)
{
    (void)unused;
    if (event != PY_TRACE_C_CALL || is_consulting || !filter.wants_native_calls) {
        return 0;
    }
    rankle_python_consult(frame, event, Py_BuildValue("(O)", function));
    return rk_python_interruption_raise();
}

static PyObject *trace_this_thread(PyObject *self, PyObject *unused)
{
    (void)self, (void)unused;
    return set_trace(rankle_python_trace);
}

static PyObject *store_locals(PyObject *self, PyObject *frame)
{
    (void)self;
    if (PyFrame_LocalsToFast) {
        PyFrame_LocalsToFast(frame, 0);
    }
    return Py_BuildValue("");
}

bool rk_python_run_source(const char *source, PyObject *globals)
{
    PyObject *code = Py_CompileString(source, "<rankle>", PY_FILE_INPUT);
    PyObject *result = code ? PyEval_EvalCode(code, globals, globals) : NULL;
    PyErr_Clear();
    Py_DecRef(result);
    Py_DecRef(code);
    return result != NULL;
}

// Each part needs only those before it.
static bool run_helper(PyObject *globals)
{
    const char *const parts[] = {
        rk_python_code,        rk_python_values, rk_python_array_functions, rk_python_expressions,
        rk_python_breakpoints, rk_python_motion, rk_python_helper,          rk_python_stops};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (!rk_python_run_source(parts[i], globals)) {
            return false;
        }
    }
    return true;
}

// If anything fails, the script runs as it would without us.
static void start(void)
{
    static PyMethodDef own[] = {{"trace_this_thread", trace_this_thread, PY_ONE_ARGUMENT},
                                {"store_locals", store_locals, PY_ONE_ARGUMENT}};
    has_started = true;
    PyObject *globals =
        Py_BuildValue("{sssssssOsNsN}", "__name__", "rankle", "contents_source", rk_python_contents,
                      "watch_source", rk_python_watch, "__builtins__", PyEval_GetBuiltins(),
                      own[0].name, PyCFunction_NewEx(&own[0], NULL, NULL), own[1].name,
                      PyCFunction_NewEx(&own[1], NULL, NULL));
    if (globals && run_helper(globals)) {
        get_profile = PyObject_GetAttrString(PyDict_GetItemString(globals, "sys"), "getprofile");
        get_trace = PyObject_GetAttrString(PyDict_GetItemString(globals, "sys"), "gettrace");
        is_from_handler = PyDict_GetItemString(globals, "is_from_handler");
        serve = PyDict_GetItemString(globals, "serve");
        Py_DecRef(set_trace(rankle_python_trace));
        rk_python_native_threads_watch(trace_native_thread);
    }
    PyErr_Clear();
}

void rk_python_debug_restart(void)
{
    // What is left in the hook was meant for the helper that this one replaces.
    hook->addressee = 0;
    generation = hook->generation - (hook->generation > 0);
    filter = (typeof(filter)){0};
    is_consulting = true;
    start();
    is_consulting = false;
}

bool rk_python_debug_is_active(void)
{
    return serve && !filter.has_left;
}

// The helper's objects belong to the main interpreter, and must not be used in a subinterpreter.
static bool is_main_interpreter(void)
{
    return !PyInterpreterState_Get || PyInterpreterState_Get() == PyInterpreterState_Main();
}

bool rk_python_debug_has_helper(void)
{
    return rk_python_debug_is_active() && is_main_interpreter();
}

void rk_python_debug_stop_uncaught(PyObject *arguments)
{
    if (!serve) {
        rk_python_debug_restart();
    }
    // An expression of the user's may end a thread or a group, and must not stop in there.
    if (serve && arguments && !is_consulting) {
        rankle_python_consult(PyEval_GetFrame(), UNCAUGHT, arguments);
    } else {
        Py_DecRef(arguments);
    }
    PyErr_Clear();
}

// After these, some Python code passes its breakpoints.
static bool makes_blind_spot(const char *event)
{
    return strcmp(event, "sys.settrace") == 0 ||
           strncmp(event, "_thread.start_", strlen("_thread.start_")) == 0;
}

void rk_python_debug_audit(const char *event, PyObject *arguments)
{
    bool is_exec = strcmp(event, "exec") == 0;
    may_load_library |=
        is_exec || strcmp(event, "import") == 0 || strcmp(event, "ctypes.dlopen") == 0;
    if (!has_started && ((is_exec && Py_IsInitialized() && !PyEval_GetFrame()) ||
                         strcmp(event, "cpython.run_module") == 0)) {
        start();
    } else if (serve && !is_consulting && !filter.has_left && is_main_interpreter() &&
               (is_exec || makes_blind_spot(event))) {
        rankle_python_consult(PyEval_GetFrame(), NO_EVENT, Py_BuildValue("(sO)", event, arguments));
        PyErr_Clear();
    } else if (serve && is_exec && !is_main_interpreter()) {
        has_new_subinterpreter = true;
    }
}
