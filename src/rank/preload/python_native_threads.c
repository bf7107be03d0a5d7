#include "rank/preload/python_native_threads.h"

#include "rank/preload/loaded_objects.h"
#include "rank/preload/python_api.h"

#include <string.h>

OPTIONAL void PyEval_AcquireThread(void *thread);

enum {
    GIL_WAS_HELD = 0, // PyGILState_LOCKED.
};

// The GIL guards these.
static void (*on_entry)(void); // NULL unless the libraries are watched.
static size_t n_rebound;       // Of the objects, in the order of loading.
static unsigned long long n_unloaded;

// By the prefix of these two, the agent takes their frames for glue, and not for MPI.
static int rk_python_debug_ensure_gil(void)
{
    int state = PyGILState_Ensure();
    if (on_entry && state != GIL_WAS_HELD) {
        on_entry();
    }
    return state;
}

// pybind11 takes the GIL with this one.
static void rk_python_debug_acquire_thread(void *thread)
{
    PyEval_AcquireThread(thread);
    if (on_entry) {
        on_entry();
    }
}

static void *choose_function(const char *name)
{
    if (strcmp(name, "PyGILState_Ensure") == 0) {
        return on_entry ? (void *)rk_python_debug_ensure_gil : (void *)PyGILState_Ensure;
    }
    if (strcmp(name, "PyEval_AcquireThread") == 0) {
        return on_entry ? (void *)rk_python_debug_acquire_thread : (void *)PyEval_AcquireThread;
    }
    return NULL;
}

static bool rebind_object(const RkObject *object, void *unused)
{
    (void)unused;
    if (object->info->dlpi_subs != n_unloaded) {
        n_unloaded = object->info->dlpi_subs;
        n_rebound = 0;
    }
    if (object->position >= n_rebound &&
        !rk_object_find_segment(object, PT_LOAD, (uintptr_t)rk_python_debug_ensure_gil)) {
        rk_object_rebind_functions(object, choose_function);
        n_rebound = object->position + 1;
    }
    return false;
}

void rk_python_native_threads_watch(void (*enter)(void))
{
    n_rebound = enter == on_entry ? n_rebound : 0;
    on_entry = enter;
    rk_objects_visit(rebind_object, NULL);
}

void rk_python_native_threads_unwatch(void)
{
    if (on_entry) {
        rk_python_native_threads_watch(NULL);
    }
}
