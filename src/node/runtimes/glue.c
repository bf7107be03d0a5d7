#include "node/runtimes/glue.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/symbols/names.h"

#include <string.h>

typedef enum {
    BY_FUNCTION,
    BY_MODULE,
    BY_FILE,
    N_FIELDS,
} Field;

static const char *const field_names[N_FIELDS] = {"function", "module", "file"};

// A binding library's templates are recognised by their file, never by their function's name. The
// user's code is inlined into them, and without line tables their frame is its only trace.
static const struct {
    Field field;
    const char *patterns;
} built_in[] = {
    // CPython
    {BY_MODULE, "python python3 python3.* libpython3*"},
    {BY_FILE, "<frozen?importlib.* <frozen?runpy> */lib/python3*/runpy.py */include/python3*"},
    // Our own hook in it
    {BY_MODULE, "librankle-python.*"},
    {BY_FUNCTION, "rankle_python_* rk_python_debug_*"},
    {BY_FILE, "<rankle> */src/rank/*/python*.c */src/rank/preload/loaded_objects.c"},
    // ctypes and cffi
    {BY_MODULE, "libffi.* libffi-* _ctypes.* _cffi_backend.*"},
    {BY_FUNCTION, "_cffi_f_* _cffi_d_*"},
    // Cython, and mpi4py, which is written in it
    {BY_FUNCTION, "__Pyx_* __pyx_FusedFunction_*"},
    {BY_MODULE, "MPI.cpython-* MPI.openmpi.* MPI.mpich.* MPI.mpiabi.* MPI.abi3.*"},
    // pybind11 and nanobind
    {BY_FILE, "*/include/pybind11/* */include/nanobind/* */nanobind/src/*"},
    {BY_FUNCTION, "pybind11::cpp_function::dispatcher pybind11_meta_call pybind11::gil_scoped_* "
                  "nanobind::detail::nb_func_* nanobind::detail::nb_bound_method_* "
                  "nanobind::detail::nb_type_* nanobind::detail::obj_*"},
    // TVM and tvm-ffi
    {BY_FUNCTION, "TVMFuncCall TVMFFIFunctionCall TVMFFIPyFuncCall* TVMFFIPyCallManager::* "
                  "__pyx_*FuncCall* __pyx_*_tvm_ffi_* __pyx_*7tvm_ffi_* __pyx_*3tvm_4_ffi_*"},
    {BY_FILE, "*/include/tvm/runtime/packed_func.h */include/tvm/ffi/*"},
    // MXNet
    {BY_FUNCTION, "MXImperativeInvoke* mxnet::Imperative::Invoke* mxnet::imperative::Push* "
                  "mxnet::Engine::PushSync* mxnet::engine::*::Push* "
                  "mxnet::engine::ThreadedEngine::ExecuteOprBlock"},
    // PyTorch's wrappers around collectives
    {BY_FILE, "*/torch/distributed/c10d_logger.py"},
};

// For an interpreter that is linked into another program, as rk_text_matches() patterns.
static const char interpreter_functions[] =
    "_Py* Py* _TAIL_CALL_* pymain_* slot_tp_* type_call call_function do_call_core "
    "function_code_fastcall cfunction_* method_vectorcall* object_vacall run_mod run_eval_code_obj "
    "pyrun_* builtin_* take_gil pythread_wrapper t_bootstrap thread_run time_sleep pysleep "
    "acquire_timed lock_PyThread_* rlock_acquire";

// Python functions, with the end of their file's path.
static const struct {
    const char *file, *functions;
} built_in_python[] = {
    {"/threading.py", "_bootstrap _bootstrap_inner run _wait_for_tstate_lock"},
    {"/multiprocessing/process.py", "_bootstrap run"},
    {"/multiprocessing/context.py", "_Popen"},
    {"/multiprocessing/popen_fork.py", "__init__ _launch"},
    {"/torch/nn/modules/module.py", "_wrapped_call_impl _call_impl inner"},
    {"/torch/utils/_contextlib.py", "decorate_context"},
};

typedef struct {
    GPtrArray *patterns; // GPatternSpec
    GHashTable *answers; // For each interned text that has been tested.
} Rules;

struct RkGlue {
    Rules rules[N_FIELDS];
    const char *problem;
};

static bool add_line(RkGlue *glue, char *line)
{
    size_t length = strcspn(g_strstrip(line), " \t");
    const char *pattern = line + length + strspn(line + length, " \t");
    line[length] = '\0';
    for (Field field = 0; *pattern && field < N_FIELDS; field++) {
        if (g_ascii_strcasecmp(line, field_names[field]) == 0) {
            // GLib's patterns must be UTF-8, and interning makes them so, as it does the names.
            g_ptr_array_add(glue->rules[field].patterns,
                            g_pattern_spec_new(rk_text_intern(pattern)));
            return true;
        }
    }
    return !*line || *line == '#';
}

static void add_users_rules(RkGlue *glue)
{
    g_autofree char *usual = g_build_filename(g_get_user_config_dir(), "rankle", "glue", NULL);
    const char *named = g_getenv("RANKLE_GLUE"), *path = named && *named ? named : usual;
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    if (!rk_file_check_answers(path, &error) || !g_file_get_contents(path, &text, NULL, &error)) {
        glue->problem = path == named || rk_path_test(path, G_FILE_TEST_EXISTS)
                            ? rk_text_intern_printf("no glue rules were added: %s", error->message)
                            : NULL;
        return;
    }
    g_auto(GStrv) lines =
        g_regex_split_simple("\\r\\n?|\\n|^\\xef\\xbb\\xbf", text, G_REGEX_RAW, 0);
    for (size_t i = g_str_has_prefix(text, "\xef\xbb\xbf"), number = 1; lines[i]; i++, number++) {
        if (!add_line(glue, lines[i]) && !glue->problem) {
            glue->problem = rk_text_intern_printf("line %zu of %s was skipped; write function, "
                                                  "module or file, and then a pattern, in UTF-8",
                                                  number, path);
        }
    }
}

RkGlue *rk_glue_new(void)
{
    RkGlue *glue = g_new0(RkGlue, 1);
    for (Field field = 0; field < N_FIELDS; field++) {
        glue->rules[field] =
            (Rules){g_ptr_array_new_with_free_func((GDestroyNotify)g_pattern_spec_free),
                    g_hash_table_new(NULL, NULL)};
    }
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++) {
        g_auto(GStrv) patterns = g_strsplit(built_in[i].patterns, " ", -1);
        for (char **pattern = patterns; *pattern; pattern++) {
            g_ptr_array_add(glue->rules[built_in[i].field].patterns, g_pattern_spec_new(*pattern));
        }
    }
    add_users_rules(glue);
    return glue;
}

void rk_glue_free(RkGlue *glue)
{
    for (Field field = 0; field < N_FIELDS; field++) {
        g_ptr_array_unref(glue->rules[field].patterns);
        g_hash_table_unref(glue->rules[field].answers);
    }
    g_free(glue);
}

const char *rk_glue_problem(const RkGlue *glue)
{
    return glue->problem;
}

static bool matches(Rules *rules, const char *text)
{
    gpointer answer = NULL;
    if (text && !g_hash_table_lookup_extended(rules->answers, text, NULL, &answer)) {
        RK_FOREACH (GPatternSpec, pattern, rules->patterns) {
            answer = g_pattern_spec_match_string(pattern, text) ? pattern : answer;
        }
        g_hash_table_insert(rules->answers, (gpointer)text, answer);
    }
    return answer != NULL;
}

static bool is_python_glue(const RkFrame *frame)
{
    for (size_t i = 0; i < G_N_ELEMENTS(built_in_python); i++) {
        if (g_str_has_suffix(frame->file, built_in_python[i].file) &&
            rk_text_matches(frame->function, built_in_python[i].functions)) {
            return true;
        }
    }
    return false;
}

// Cython inlines the user's function into its wrapper. So the wrapper is glue only if the user's
// function has a frame of its own.
static bool is_bare_wrapper(const RkFrame *frame, const RkFrame *callee)
{
    return callee && rk_text_matches(frame->function, "__pyx_pw_* __pyx_pf_*") &&
           rk_text_matches(callee->function, "__pyx_pf_* __pyx_f_*") &&
           rk_name_shorten(frame->function) == rk_name_shorten(callee->function);
}

static bool is_interpreters(const RkFrame *frame, const char *interpreter)
{
    return interpreter && frame->module == interpreter &&
           (!frame->function || rk_text_matches(frame->function, interpreter_functions));
}

// The library's other frames are taken for MPI's, and may have no names to tell them by.
static void mark_around_hook(GArray *frames, size_t hook)
{
    const char *library = rk_frames_at(frames, hook)->module;
    for (size_t i = hook + 1; i < frames->len && rk_frames_at(frames, i)->module == library; i++) {
        rk_frames_at(frames, i)->glue = true;
    }
    for (size_t i = hook; i-- > 0 && rk_frames_at(frames, i)->module == library;) {
        rk_frames_at(frames, i)->glue = true;
    }
}

void rk_glue_mark(RkGlue *glue, GArray *frames, const char *interpreter)
{
    for (size_t i = 0; i < frames->len; i++) {
        RkFrame *frame = rk_frames_at(frames, i);
        frame->glue |= is_interpreters(frame, interpreter) ||
                       matches(&glue->rules[BY_FUNCTION], frame->function) ||
                       matches(&glue->rules[BY_MODULE], frame->module) ||
                       matches(&glue->rules[BY_FILE], frame->file) ||
                       (rk_frame_is_python_library(frame) && is_python_glue(frame)) ||
                       is_bare_wrapper(frame, i + 1 < frames->len ? frame + 1 : NULL);
        if (frame->glue && frame->module && frame->function &&
            g_str_has_prefix(frame->function, "rankle_python_")) {
            mark_around_hook(frames, i);
        }
    }
}
