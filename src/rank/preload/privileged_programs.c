#include "rank/preload/privileged_programs.h"

#include "rank/preload/link.h"
#include "rank/preload/next_function.h"
#include "rank/preload/next_program.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

static bool leave_tracer(const char *file, bool searches_path)
{
    bool is_privileged = rk_next_program_examine(file, searches_path) == RK_PROGRAM_PRIVILEGED;
    if (is_privileged) {
        rk_link_announce_privileged_exec(false);
    }
    return is_privileged;
}

static void return_to_tracer(void)
{
    rk_link_announce_privileged_exec(true);
}

static __typeof__(fexecve) *find_fexecve(void)
{
    static void *function;
    return rk_next_get(&function, "fexecve", NULL).address;
}

const RkExecListener *rk_privileged_programs_prepare(void)
{
    static const RkExecListener listener = {leave_tracer, return_to_tracer};
    find_fexecve();
    return &listener;
}

// The arguments are those of execveat(). An empty @path stands for the descriptor's own file.
static bool leave_tracer_at(int folder, const char *path)
{
    if (folder == AT_FDCWD || *path == '/') {
        return leave_tracer(path, false);
    }
    char whole[sizeof "/proc/self/fd/-2147483648/" + strnlen(path, PATH_MAX)];
    (void)snprintf(whole, sizeof whole, "/proc/self/fd/%d%s%s", folder, *path ? "/" : "", path);
    return leave_tracer(whole, false);
}

// An exec returns only if it has failed.
static int fail(bool has_left)
{
    if (has_left) {
        return_to_tracer();
    }
    return -1;
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
    bool has_left = leave_tracer_at(fd, "");
    find_fexecve()(fd, argv, envp);
    return fail(has_left);
}

// glibc has this only since 2.34, and it is no more than the system call.
EXPORTED int wrap_execveat(int folder, const char *path, char *const argv[], char *const envp[],
                           int flags) __asm__("execveat");

int wrap_execveat(int folder, const char *path, char *const argv[], char *const envp[], int flags)
{
    bool has_left = path && leave_tracer_at(folder, path);
    syscall(SYS_execveat, folder, path, argv, envp, flags);
    return fail(has_left);
}
