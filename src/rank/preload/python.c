#include "rank/preload/python.h"

#include "rank/preload/join.h"
#include "rank/preload/link.h"
#include "rank/preload/python_debug.h"
#include "rank/preload/python_spawn.h"
#include "rank/preload/python_uncaught.h"
#include "rank/preload/torch_recorder.h"
#include "rank/preload/torch_teardown.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The python executable ends after an uncaught exception. An embedded interpreter may go on.
static bool runs_script;
static bool is_debugged, may_be_spawned;
static void (*on_new_role)(RkProcessRole role);

static int audit(const char *event, PyObject *arguments, void *unused)
{
    (void)unused;
    if (is_debugged) {
        rk_python_debug_audit(event, arguments);
    }
    rk_torch_recorder_audit(event, arguments);
    rk_torch_teardown_audit(event);
    rk_python_uncaught_audit(event, arguments);
    if (!may_be_spawned && rk_link_wants_post_mortem()) {
        rk_python_spawn_watch_child(event, arguments);
    }
    RkProcessRole role =
        may_be_spawned ? rk_python_spawn_audit(event, arguments, is_debugged) : RK_ROLE_NO_RANK;
    if (role != RK_ROLE_NO_RANK) {
        on_new_role(role);
    }
    if (role == RK_ROLE_DEBUGGED) {
        is_debugged = true;
        rk_python_debug_restart();
    }
    if (strncmp(event, "cpython.run_", strlen("cpython.run_")) == 0) {
        runs_script = strcmp(event, "cpython.run_file") == 0 ||
                      strcmp(event, "cpython.run_module") == 0 ||
                      strcmp(event, "cpython.run_command") == 0;
    } else if (runs_script && strcmp(event, "sys.excepthook") == 0 && !PyEval_GetFrame() &&
               gettid() == getpid()) {
        rk_python_uncaught_take(PyTuple_GetItem(arguments, 2), PyTuple_GetItem(arguments, 3));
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

void rk_python_add_hook(RkProcessRole role, void (*take_role)(RkProcessRole role))
{
    is_debugged = role == RK_ROLE_DEBUGGED;
    may_be_spawned = rk_python_spawn_is_possible(environ);
    on_new_role = take_role;
    if (role != RK_ROLE_NO_RANK || may_be_spawned || rk_link_wants_post_mortem()) {
        PySys_AddAuditHook(audit, NULL);
    }
}
