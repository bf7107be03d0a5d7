#include "rank/preload/python_spawn.h"

#include "rank/preload/join.h"
#include "rank/preload/python_uncaught.h"

#include <string.h>
#include <unistd.h>

#define C10D "torch.distributed.distributed_c10d"

// The name is exported so that Rankle can leave this frame out of the stacks that it shows.
__attribute__((visibility("default"))) PyObject *rankle_python_run(PyObject *process,
                                                                   PyObject *unused);

static pid_t announced_pid;
static RkLinkHint hint = {.index = -1};
static bool is_torch_spawn;
static __thread bool is_starting_process;

bool rk_python_spawn_is_possible(char **environment)
{
    // torchrun and DeepSpeed number each rank themselves.
    return rk_variable_find(environment, RK_LINK_VARIABLE "=") &&
           !rk_variable_find(environment, "TORCHELASTIC_RUN_ID=") &&
           !rk_variable_find(environment, "CROSS_RANK=");
}

static RkProcessRole announce(bool is_ending)
{
    announced_pid = getpid();
    return rk_link_announce_member(hint, is_ending);
}

static bool has_type(PyObject *object, const PyObject *wanted)
{
    PyObject *type = object ? PyObject_Type(object) : NULL;
    Py_DecRef(type);
    return type == wanted;
}

// Tests whether @object is a str that is one of @words, each of which stands between spaces.
static bool is_among(PyObject *object, const char *words)
{
    const char *text =
        has_type(object, &PyUnicode_Type) ? PyUnicode_AsUTF8AndSize(object, NULL) : NULL;
    size_t length = text ? strlen(text) : 0;
    for (const char *at = words; length && (at = strstr(at + 1, text));) {
        if (at[-1] == ' ' && at[length] == ' ') {
            return true;
        }
    }
    return false;
}

// Returns the position of the first of @words in the tuple @code.@attribute, or -1.
static ssize_t find_name(PyObject *code, const char *attribute, const char *words)
{
    PyObject *names = rk_python_get(code, attribute);
    ssize_t count = names ? PyTuple_Size(names) : 0, at = 0;
    while (at < count && !is_among(PyTuple_GetItem(names, at), words)) {
        at++;
    }
    Py_DecRef(names);
    return at < count ? at : -1;
}

static int32_t to_count(PyObject *object)
{
    long value = has_type(object, &PyLong_Type) ? PyLong_AsLong(object) : -1;
    PyErr_Clear();
    return value >= 0 && value <= INT32_MAX ? (int32_t)value : -1;
}

// Returns the number that @process passes to @code's parameter at @position, or -1.
static int32_t read_argument(PyObject *process, PyObject *code, ssize_t position)
{
    PyObject *arguments = rk_python_peek(process, "_args"),
             *keywords = rk_python_peek(process, "_kwargs");
    PyObject *names = rk_python_get(code, "co_varnames");
    PyObject *value = NULL;
    if (position >= 0 && arguments && position < PyTuple_Size(arguments)) {
        value = PyTuple_GetItem(arguments, position);
    } else if (position >= 0 && names && keywords && position < PyTuple_Size(names)) {
        value = PyDict_GetItem(keywords, PyTuple_GetItem(names, position));
    }
    Py_DecRef(names);
    return to_count(value);
}

static bool is_function_of(PyObject *function, const char *module, const char *name)
{
    PyObject *globals = rk_python_peek(function, "__globals__");
    return globals && is_among(PyDict_GetItemString(globals, "__name__"), module) &&
           is_among(rk_python_peek(function, "__name__"), name);
}

// A parameter named `rank` means little, unless the function's module uses torch.distributed.
static RkLinkHint read_hint(PyObject *process, PyObject *target)
{
    PyObject *code = rk_python_peek(target, "__code__"),
             *globals = rk_python_peek(target, "__globals__");
    PyObject *alias = PyDict_GetItemString(globals, "dist");
    bool joins = find_name(code, "co_names", " init_process_group ") >= 0;
    if (!joins && !PyDict_GetItemString(globals, "init_process_group") &&
        !(alias && alias == rk_python_find_module("torch.distributed"))) {
        return (RkLinkHint){.index = -1};
    }
    ssize_t rank = find_name(code, "co_varnames", " rank global_rank local_rank rank_id ");
    ssize_t size = find_name(code, "co_varnames", " world_size size world nprocs ");
    int32_t count = read_argument(process, code, size);
    return (RkLinkHint){read_argument(process, code, rank < 0 && joins ? 0 : rank),
                        count > 0 ? count : 0};
}

// torch.multiprocessing catches the exception, and calls sys.exit() as it handles it.
static void share_exception(PyObject *value, PyObject *traceback)
{
    PyObject *raiser = rk_python_peek(rk_python_traceback_end(traceback), "tb_frame");
    if (is_torch_spawn && PyErr_GivenExceptionMatches(value, PyExc_SystemExit) &&
        is_among(rk_python_peek(rk_python_peek(raiser, "f_code"), "co_name"), " _wrap ")) {
        value = rk_python_peek(value, "__context__");
        traceback = rk_python_peek(value, "__traceback__");
    }
    rk_python_uncaught_take(value, traceback);
}

// Stands in for Process.run(), whose caller catches every exception. It has no Python frame, so
// the traceback that the caller prints stays the same.
PyObject *rankle_python_run(PyObject *process, PyObject *unused)
{
    (void)unused;
    PyObject_SetAttrString(process, "run", NULL);
    PyErr_Clear();
    PyObject *run = PyObject_GetAttrString(process, "run");
    PyObject *result = run ? PyObject_CallFunction(run, NULL) : NULL;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    bool is_rank = announced_pid == getpid() && announce(true) != RK_ROLE_NO_RANK;
    if (type && (is_rank || rk_link_wants_post_mortem())) {
        PyErr_NormalizeException(&type, &value, &traceback);
        share_exception(value, traceback);
    }
    PyErr_Restore(type, value, traceback);
    Py_DecRef(run);
    return result;
}

static void stand_in_for_run(PyObject *process)
{
    static PyMethodDef definition = {"run", rankle_python_run, PY_NO_ARGUMENTS};
    PyObject *own = rk_python_peek(process, "__dict__");
    PyObject *function = own && !PyDict_GetItemString(own, "run")
                             ? PyCFunction_NewEx(&definition, process, NULL)
                             : NULL;
    if (function) {
        PyDict_SetItemString(own, "run", function);
    }
    Py_DecRef(function);
    rk_python_uncaught_note_child();
}

// Under every start method, a new Process first opens /dev/null in place of its input.
static PyObject *find_new_process(PyObject *path)
{
    if (!is_among(path, " /dev/null ") ||
        !is_among(rk_python_peek(rk_python_peek(PyEval_GetFrame(), "f_code"), "co_name"),
                  " _close_stdin ")) {
        return NULL;
    }
    PyObject *caller = rk_python_get(PyEval_GetFrame(), "f_back");
    PyObject *locals = rk_python_get(caller, "f_locals");
    PyObject *process = locals ? PyMapping_GetItemString(locals, "self") : NULL;
    Py_DecRef(process); // The frame keeps it.
    Py_DecRef(locals);
    Py_DecRef(caller);
    return process;
}

static RkProcessRole begin_process(PyObject *process)
{
    PyObject *target = rk_python_peek(process, "_target");
    target = has_type(target, &PyFunction_Type) ? target : NULL;
    if (is_function_of(target, " torch.utils.data._utils.worker ", " _worker_loop ")) {
        return RK_ROLE_NO_RANK;
    }
    is_torch_spawn = is_function_of(target, " torch.multiprocessing.spawn ", " _wrap ");
    hint = is_torch_spawn
               ? (RkLinkHint){read_argument(process, rk_python_peek(target, "__code__"), 1)}
           : target ? read_hint(process, target)
                    : (RkLinkHint){.index = -1};
    stand_in_for_run(process);
    return hint.index >= 0 || rk_python_find_module(C10D) ? announce(false) : RK_ROLE_NO_RANK;
}

// A spawned child imports the script before it learns what it is to run. It may be a data loader's.
static bool is_inheriting(void)
{
    PyObject *process =
        rk_python_peek(rk_python_find_module("multiprocessing.process"), "_current_process");
    return rk_python_peek(process, "_inheriting") != NULL;
}

bool rk_python_spawn_defers_greeting(void)
{
    return is_starting_process;
}

static void note_fork(void)
{
    PyObject *globals = rk_python_peek(PyEval_GetFrame(), "f_globals");
    is_starting_process = globals && rk_python_find_module(C10D) &&
                          is_among(PyDict_GetItemString(globals, "__name__"),
                                   " multiprocessing.popen_fork multiprocessing.forkserver ");
}

RkProcessRole rk_python_spawn_audit(const char *event, PyObject *arguments, bool is_debugged)
{
    bool is_import = strcmp(event, "import") == 0;
    if (strcmp(event, "os.fork") == 0) {
        note_fork();
    }
    if (!is_import && strcmp(event, "open") != 0) {
        return RK_ROLE_NO_RANK;
    }
    RkProcessRole role = RK_ROLE_NO_RANK;
    PyObject *first = PyTuple_GetItem(arguments, 0);
    PyObject *process = is_import ? NULL : find_new_process(first);
    if (process) {
        role = begin_process(process);
        if (is_starting_process && role != RK_ROLE_DEBUGGED && is_debugged) {
            rk_link_announce_fork();
        }
        is_starting_process = false;
    } else if (is_import && is_among(first, " " C10D " ") && announced_pid != getpid() &&
               !is_inheriting()) {
        hint = (RkLinkHint){.index = -1};
        role = announce(false);
    }
    PyErr_Clear();
    return role;
}

void rk_python_spawn_watch_child(const char *event, PyObject *arguments)
{
    PyObject *process =
        strcmp(event, "open") == 0 ? find_new_process(PyTuple_GetItem(arguments, 0)) : NULL;
    if (process) {
        stand_in_for_run(process);
        PyErr_Clear();
    }
}
