#include "rank/preload/children.h"

#include "common/rank_interface/reaped.h"
#include "rank/preload/fallback.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))
#define NS_PER_SECOND INT64_C(1000000000)

enum {
    // A program that has lost this many children to signals expects that, and must not be slowed.
    MAX_WATCHED_DEATHS = 32,
};

EXPORTED RkReapedChildren rk_reaped_children;

static uint32_t n_faulted;

static struct {
    __typeof__(wait) *wait;
    __typeof__(waitpid) *waitpid;
    __typeof__(wait3) *wait3;
    __typeof__(wait4) *wait4;
    __typeof__(waitid) *waitid;
} next;

void rk_children_prepare(void)
{
    if (!__atomic_load_n(&next.waitid, __ATOMIC_ACQUIRE)) {
        next.wait = (__typeof__(wait) *)dlsym(RTLD_NEXT, "wait");
        next.waitpid = (__typeof__(waitpid) *)dlsym(RTLD_NEXT, "waitpid");
        next.wait3 = (__typeof__(wait3) *)dlsym(RTLD_NEXT, "wait3");
        next.wait4 = (__typeof__(wait4) *)dlsym(RTLD_NEXT, "wait4");
        __atomic_store_n(&next.waitid, (__typeof__(waitid) *)dlsym(RTLD_NEXT, "waitid"),
                         __ATOMIC_RELEASE);
    }
}

// Returns @pid, which a wait function has returned along with @status.
static pid_t note(pid_t pid, const int *status)
{
    if (pid > 0 && (WIFSIGNALED(*status) || (WIFEXITED(*status) && WEXITSTATUS(*status)))) {
        bool is_fault = WIFSIGNALED(*status) && WTERMSIG(*status) != SIGTERM &&
                        WTERMSIG(*status) != SIGKILL && WTERMSIG(*status) != SIGPIPE;
        __atomic_fetch_add(&n_faulted, is_fault, __ATOMIC_RELAXED);
        struct timespec now = {0};
        clock_gettime(CLOCK_REALTIME_COARSE, &now);
        uint32_t index = __atomic_fetch_add(&rk_reaped_children.count, 1, __ATOMIC_RELAXED);
        rk_reaped_children.ring[index % RK_REAPED_KEPT] =
            (RkReapedChild){getpid(), pid, *status, now.tv_sec * NS_PER_SECOND + now.tv_nsec};
    }
    return pid;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
EXPORTED pid_t wait(int *status)
{
    int own = 0;
    status = status ? status : &own;
    rk_children_prepare();
    return note(next.wait(status), status);
}

EXPORTED pid_t waitpid(pid_t pid, int *status, int options)
{
    int own = 0;
    status = status ? status : &own;
    rk_children_prepare();
    return note(next.waitpid(pid, status, options), status);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
    int own = 0;
    status = status ? status : &own;
    rk_children_prepare();
    return note(next.wait3(status, options, usage), status);
}

EXPORTED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    int own = 0;
    status = status ? status : &own;
    rk_children_prepare();
    return note(next.wait4(pid, status, options, usage), status);
}

EXPORTED int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    rk_children_prepare();
    int result = next.waitid(type, id, info, options);
    if (result == 0 && info && !(options & WNOWAIT) &&
        (info->si_code == CLD_EXITED || info->si_code == CLD_KILLED ||
         info->si_code == CLD_DUMPED)) {
        int status = info->si_code == CLD_EXITED ? W_EXITCODE(info->si_status, 0) : info->si_status;
        note(info->si_pid, &status);
    }
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static bool is_python_worker(char **argv)
{
    for (; argv && argv[0] && argv[1]; argv++) {
        if (strcmp(argv[0], "-c") == 0) {
            return strstr(argv[1], RK_PYTHON_WORKER_COMMAND) != NULL;
        }
    }
    return false;
}

static void watch_forked_child(void)
{
    if (n_faulted < MAX_WATCHED_DEATHS) {
        rk_fallback_watch_worker();
    }
}

void rk_children_watch_workers(bool is_rank, char **argv)
{
    bool is_worker = !is_rank && is_python_worker(argv);
    if (is_worker) {
        rk_fallback_watch_worker();
    }
    if (is_worker || is_rank) {
        pthread_atfork(NULL, NULL, watch_forked_child);
    }
}
