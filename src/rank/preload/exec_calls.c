#include "rank/preload/exec_calls.h"

#include "common/rank_interface/link.h"
#include "rank/preload/early_text.h"
#include "rank/preload/exec_list.h"
#include "rank/preload/join.h"
#include "rank/preload/next_program.h"
#include "rank/preload/own_libraries.h"

#include <errno.h>
#include <spawn.h>

#define EXPORTED __attribute__((visibility("default")))

typedef struct {
    const char *file;
    char *const *words;
    bool searches_path;
    bool is_spawn;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
} Call;

static struct {
    __typeof__(execve) *execve, *execvpe;
    __typeof__(posix_spawn) *posix_spawn, *posix_spawnp;
} next;

static const RkExecListener *exec_listener;

// Before glibc 2.36 dlsym() may find the first version of a spawn, which gives unknown files to sh.
static __typeof__(posix_spawn) *find_spawn(const char *name)
{
    void *found = dlsym(RTLD_NEXT, name);
#ifdef __x86_64__
#pragma weak dlvsym
    if (rk_libc_is_glibc() && found == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5")) {
        found = dlvsym(RTLD_NEXT, name, "GLIBC_2.15");
    }
#endif
    return found;
}

static void find_functions(void)
{
    if (!__atomic_load_n(&next.execve, __ATOMIC_ACQUIRE)) {
        next.posix_spawn = find_spawn("posix_spawn");
        next.posix_spawnp = find_spawn("posix_spawnp");
        next.execvpe = (__typeof__(execve) *)dlsym(RTLD_NEXT, "execvpe");
        __atomic_store_n(&next.execve, (__typeof__(execve) *)dlsym(RTLD_NEXT, "execve"),
                         __ATOMIC_RELEASE);
    }
}

void rk_exec_calls_prepare(const RkExecListener *listener)
{
    exec_listener = listener;
    find_functions();
}

static int call_next(const Call *call, char *const *variables)
{
    if (call->is_spawn) {
        return (call->searches_path ? next.posix_spawnp : next.posix_spawn)(
            call->pid, call->file, call->actions, call->attributes, call->words, variables);
    }
    bool has_begun =
        exec_listener && call->file && exec_listener->begin(call->file, call->searches_path);
    int result =
        (call->searches_path ? next.execvpe : next.execve)(call->file, call->words, variables);
    if (has_begun) {
        exec_listener->undo();
    }
    return result;
}

static RkLibraryTreatment choose_treatment(const Call *call)
{
    RkProgramKind kind = rk_next_program_examine(call->file, call->searches_path);
    // A spawn's actions may close a descriptor, or change the folder that @file is relative to.
    return kind == RK_PROGRAM_FOREIGN                   ? RK_LIBRARIES_DROP
           : kind == RK_PROGRAM_LOADS && !call->actions ? RK_LIBRARIES_KEEP_OR_PASS
                                                        : RK_LIBRARIES_KEEP_OR_DROP;
}

static int call_with_preload(const Call *call, char *const *variables, char *preload)
{
    size_t count = 0;
    while (variables[count]) {
        count++;
    }
    char *changed[count + 2];
    for (count = 0; *variables; variables++) {
        if (!rk_early_after(*variables, RK_PRELOAD_PREFIX)) {
            changed[count++] = *variables;
        }
    }
    changed[count] = *rk_early_after(preload, RK_PRELOAD_PREFIX) ? preload : NULL;
    changed[count + 1] = NULL;
    return call_next(call, changed);
}

static int execute(Call call, char *const *variables)
{
    find_functions();
    const char *old = variables ? rk_variable_find((char **)variables, RK_PRELOAD_PREFIX) : NULL;
    // A program that has cleared the environment gets no library, as outside a container.
    bool wants_hidden = variables && rk_own_libraries_are_hidden() &&
                        rk_variable_find((char **)variables, RK_LINK_VARIABLE "=");
    if (!call.file || (!wants_hidden && !rk_own_libraries_are_in(old))) {
        return call_next(&call, variables);
    }
    int saved_errno = errno;
    old = old ? old : "";
    char preload[sizeof RK_PRELOAD_PREFIX + rk_own_libraries_room(old)];
    RkPassedLibraries passed = rk_own_libraries_rewrite(old, choose_treatment(&call),
                                                        rk_early_put(preload, RK_PRELOAD_PREFIX));
    errno = saved_errno;
    int result = passed.is_changed ? call_with_preload(&call, variables, preload)
                                   : call_next(&call, variables);
    rk_passed_libraries_close(&passed);
    return result;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
EXPORTED int execve(const char *file, char *const words[], char *const variables[])
{
    return execute((Call){file, words}, variables);
}

EXPORTED int execvpe(const char *file, char *const words[], char *const variables[])
{
    return execute((Call){file, words, .searches_path = true}, variables);
}

EXPORTED int execv(const char *file, char *const words[])
{
    return execute((Call){file, words}, environ);
}

EXPORTED int execvp(const char *file, char *const words[])
{
    return execute((Call){file, words, .searches_path = true}, environ);
}

RK_DEFINE_EXEC_LISTS(EXPORTED)

EXPORTED int posix_spawn(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const words[],
                         char *const variables[])
{
    return execute((Call){file, words, false, true, pid, actions, attributes}, variables);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const words[],
                          char *const variables[])
{
    return execute((Call){file, words, true, true, pid, actions, attributes}, variables);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
