/* processes.c: children, threads and signals. A replay starts no child and signals no
 * other process; it gives the recorded results. */
#include "rank/preload/exec_list.h"
#include "rank/replay/kernel.h"
#include "rank/replay/log_writer.h"
#include "rank/replay/system/call.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/wait.h>

static int log_child(const RkCall *call, int result, void *data, size_t size)
{
    if (call->is_recorded) {
        rk_log_name_limit(RK_LIMIT_CHILD, call->name);
    }
    rk_call_exchange(call, result, data, size);
    return result;
}

// glibc's names of parameters are its own, and lists of them cannot be parenthesised again.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses)
RK_EXPORTED pid_t fork(void)
{
    RK_CALL(call, fork, NULL, 0);
    rk_call_require(&call, (pid_t)call.result != 0); // No child is recorded.
    return log_child(&call, call.is_replayed ? (pid_t)call.result : RK_REAL(fork)(), NULL, 0);
}

// A child of the real one shares the parent's memory, and would write into its log.
RK_EXPORTED pid_t vfork(void)
{
    RK_CALL(call, fork, NULL, 0);
    rk_call_require(&call, (pid_t)call.result != 0); // No child is recorded.
    long result = call.is_replayed ? call.result : rk_kernel(SYS_clone, SIGCHLD);
    if (result == 0) {
        rk_log_abandon();
    } else if (result < 0) {
        errno = (int)-result;
        result = -1;
    }
    return log_child(&call, (pid_t)result, NULL, 0);
}

RK_EXPORTED int system(const char *command)
{
    RK_CALL(call, system, command, 0);
    return log_child(&call, call.is_replayed ? (int)call.result : RK_REAL(system)(command), NULL,
                     0);
}

#define SPAWN(name)                                                                                \
    RK_EXPORTED int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,  \
                         const posix_spawnattr_t *attributes, char *const arguments[],             \
                         char *const variables[])                                                  \
    {                                                                                              \
        RK_CALL(call, fork, path, 0);                                                              \
        int result = call.is_replayed                                                              \
                         ? (int)call.result                                                        \
                         : RK_REAL(name)(pid, path, actions, attributes, arguments, variables);    \
        return log_child(&call, result, pid, result == 0 ? sizeof *pid : 0);                       \
    }

SPAWN(posix_spawn)
SPAWN(posix_spawnp)

static pid_t exchange_wait(const RkCall *call, pid_t result, int *status, struct rusage *used)
{
    struct {
        int64_t status;
        struct rusage used;
    } child = {0};
    if (call->is_recorded && result > 0) {
        child.status = status ? *status : 0;
        child.used = used ? *used : child.used;
    }
    rk_call_exchange(call, result, &child, sizeof child);
    if (call->is_replayed && result > 0 && status) {
        *status = (int)child.status;
    }
    if (call->is_replayed && result > 0 && used) {
        *used = child.used;
    }
    return result;
}

// The preload library passes the program's calls of these on, so the caller says nothing.
#define WAIT(name, parameters, arguments, usage)                                                   \
    RK_EXPORTED pid_t name parameters                                                              \
    {                                                                                              \
        RK_CALL_NAMED(call, wait, NULL, 0, NULL, false);                                           \
        pid_t result = call.is_replayed ? (pid_t)call.result : RK_REAL(name) arguments;            \
        return exchange_wait(&call, result, status, (usage));                                      \
    }

WAIT(wait, (int *status), (status), NULL)
WAIT(waitpid, (pid_t pid, int *status, int options), (pid, status, options), NULL)
WAIT(wait3, (int *status, int options, struct rusage *used), (status, options, used), used)
WAIT(wait4, (pid_t pid, int *status, int options, struct rusage *used),
     (pid, status, options, used), used)

RK_EXPORTED int waitid(idtype_t type, id_t id, siginfo_t *child, int options)
{
    RK_CALL_NAMED(call, wait, NULL, 1, NULL, false);
    int result = call.is_replayed ? (int)call.result : RK_REAL(waitid)(type, id, child, options);
    rk_call_exchange(&call, result, child, result < 0 ? 0 : sizeof *child);
    return result;
}

// The signal is sent outside the guard, so that the calls of its handler count.
RK_EXPORTED int kill(pid_t pid, int number)
{
    if (pid == getpid()) {
        return rk_replay.start ? raise(number) : RK_REAL(kill)(pid, number);
    }
    RK_CALL(call, kill, NULL, number);
    int result = call.is_replayed ? (int)call.result : RK_REAL(kill)(pid, number);
    rk_call_log(&call, result, NULL, 0);
    return result;
}

RK_LOGGED(int, killpg, kill, (pid_t group, int number), (group, number), NULL, number, NULL, 0)

#define EXECUTE(name, parameters, arguments)                                                       \
    RK_EXPORTED int name parameters                                                                \
    {                                                                                              \
        rk_call_refuse(#name, RK_LIMIT_EXEC, RK_CALLER);                                           \
        return RK_REAL(name) arguments;                                                            \
    }

EXECUTE(execve, (const char *path, char *const words[], char *const variables[]),
        (path, words, variables))
EXECUTE(execvpe, (const char *path, char *const words[], char *const variables[]),
        (path, words, variables))
EXECUTE(execv, (const char *path, char *const words[]), (path, words))
EXECUTE(execvp, (const char *path, char *const words[]), (path, words))

RK_DEFINE_EXEC_LISTS(RK_EXPORTED)

typedef struct {
    void *(*run)(void *);
    void *argument;
} ThreadStart;

// All calls of a thread that MPI has started are MPI's own.
static void *run_guarded(void *data)
{
    ThreadStart start = *(ThreadStart *)data;
    rk_replay_resume_guard(2);
    free(data);
    return start.run(start.argument);
}

RK_EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*run)(void *), void *argument)
{
    ThreadStart *start = rk_replay_is_guarded() ? malloc(sizeof *start) : NULL;
    if (!start) {
        if (rk_call_is_in_main()) {
            rk_log_name_limit(RK_LIMIT_THREADS, __func__);
        }
        return RK_REAL(pthread_create)(thread, attributes, run, argument);
    }
    *start = (ThreadStart){run, argument};
    int result = RK_REAL(pthread_create)(thread, attributes, run_guarded, start);
    if (result != 0) {
        free(start);
    }
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses)
