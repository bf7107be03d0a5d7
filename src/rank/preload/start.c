/* start.c: the library's work as a program starts: it registers with the agent, and makes way
 * for the sanitizers. */
#include "common/rank_interface/replay_log.h"
#include "rank/preload/apptainer.h"
#include "rank/preload/children.h"
#include "rank/preload/early_text.h"
#include "rank/preload/exec_calls.h"
#include "rank/preload/failure_stops.h"
#include "rank/preload/fallback.h"
#include "rank/preload/fallback_exits.h"
#include "rank/preload/fallback_stubs.h"
#include "rank/preload/fatal_errors.h"
#include "rank/preload/join.h"
#include "rank/preload/launcher_options.h"
#include "rank/preload/link.h"
#include "rank/preload/next_function.h"
#include "rank/preload/own_libraries.h"
#include "rank/preload/prints.h"
#include "rank/preload/privileged_programs.h"
#include "rank/preload/python.h"
#include "rank/preload/python_spawn.h"
#include "rank/preload/record_gate.h"
#include "rank/preload/runtime_messages.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    IDENTITY_BYTES = 400,
};

typedef int (*Main)(int argc, char **argv, char **environment);
typedef int StartMain(Main main, int argc, char **argv, void *init, void *fini, void *loader_fini,
                      void *stack_end);

EXPORTED StartMain __libc_start_main;
EXPORTED const char *__asan_default_options(void);

static Main users_main;
static RkProcessRole role;
static bool has_fallback;
static const RkPythonHook *python_hook;

static void prepare_container(char **argv, char **environment)
{
    const char *address = rk_variable_find(environment, RK_LINK_VARIABLE "=");
    char identity[IDENTITY_BYTES];
    char *value = rk_early_put(identity, RK_LINK_IDENTITY_VARIABLE "=");
    bool is_rank = rk_link_fetch_identity(value, (size_t)(identity + sizeof identity - value));
    const char *settings[] = {address ? address - sizeof RK_LINK_VARIABLE : NULL,
                              is_rank ? identity : NULL, NULL};
    rk_apptainer_prepare(argv, environment, settings);
}

// Runs before every other library's constructor, so that a crash in one of those is seen.
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
    (void)argc;
    rk_next_prepare();
    environment = rk_constructor_environment(environment);
    rk_own_libraries_settle(environment, rk_link_fetch_library);
    if (rk_libc_is_glibc()) {
        rk_launcher_options_extend(argv, environment);
    }
    // The hook imports modules, which the recorded rank did not.
    bool is_replay = rk_variable_find(environment, RK_REPLAY_VARIABLE "=");
    python_hook = rk_libc_is_glibc() && !is_replay ? rk_python_find_hook(argv, environment) : NULL;
    role = rk_link_register(environment, python_hook);
    if (rk_libc_is_glibc() && rk_apptainer_is_running(argv)) {
        prepare_container(argv, environment);
    }
    if (rk_libc_is_glibc() && rk_link_place()) {
        rk_record_gate_pass(rk_link_place(), argv, environment);
    }
}

// ASan refuses to run unless it is the first library. Rankle turns that check off in ASAN_OPTIONS;
// this default does so where a script replaces that variable.
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

static void leave(int status, void *unused)
{
    (void)unused;
    rk_link_leave(status);
}

static void announce_fork(void)
{
    if (!rk_python_spawn_defers_greeting()) {
        rk_link_announce_fork();
    }
}

// A Python process has turned out to be a rank. It may be the fork of one that had that role.
static void take_role(RkProcessRole new_role)
{
    if (new_role == RK_ROLE_DEBUGGED && role != RK_ROLE_DEBUGGED) {
        pthread_atfork(NULL, NULL, announce_fork);
    }
    if (new_role == RK_ROLE_WATCHED && role == RK_ROLE_NO_RANK && has_fallback) {
        rk_children_watch_workers(true, NULL);
    }
    role = new_role;
}

static int run_main(int argc, char **argv, char **environment)
{
    if (rk_libc_is_glibc()) {
        on_exit(leave, NULL);
    }
    return users_main(argc, argv, environment);
}

// LeakSanitizer traces the program's threads at exit, which it cannot while we do. Exit handlers
// run in reverse, so ours comes before its own only if it is registered as late as main. Both calls
// compile to jumps, and leave no frame in the user's stacks.
int __libc_start_main(Main main, int argc, char **argv, void *init, void *fini, void *loader_fini,
                      void *stack_end)
{
    extern void __lsan_do_leak_check(void) __attribute__((weak, visibility("default")));
    StartMain *next = (StartMain *)dlsym(RTLD_NEXT, "__libc_start_main");
    users_main = main;
    if (python_hook) {
        rk_python_add_hook(role, take_role);
    }
    if (role == RK_ROLE_DEBUGGED) {
        pthread_atfork(NULL, NULL, announce_fork);
        rk_failure_stops_prepare();
    }
    rk_fatal_errors_prepare();
    rk_children_prepare();
    rk_exec_calls_prepare(rk_privileged_programs_prepare());
    rk_runtime_messages_prepare();
    rk_prints_prepare();
    rk_fallback_prepare_exits();
    has_fallback = rk_fallback_prepare();
    if (has_fallback) {
        rk_fallback_offer();
        rk_children_watch_workers(role == RK_ROLE_WATCHED, argv);
    }
    return next(__lsan_do_leak_check ? run_main : main, argc, argv, init, fini, loader_fini,
                stack_end);
}
