#include "rank/preload/privileged_programs.h"

#include "rank/preload/link.h"
#include "rank/preload/next_function.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#define EXPORTED __attribute__((visibility("default")))

typedef int Execute(const char *file, char *const argv[], char *const environment[]);

static pid_t watched_pid;

static Execute *find_next(bool searches_path)
{
    static void *functions[2];
    const char *name = searches_path ? "execvpe" : "execve";
    return (Execute *)rk_next_get(&functions[searches_path], name, NULL).address;
}

void rk_privileged_programs_prepare(bool is_watched)
{
    watched_pid = is_watched ? getpid() : 0;
    find_next(false);
    find_next(true);
}

// Returns the mode of the program at @path, or 0 if there is none.
static mode_t read_mode(const char *path)
{
    struct stat file;
    bool is_program = access(path, X_OK) == 0 &&
                      syscall(SYS_newfstatat, AT_FDCWD, path, &file, 0) == 0 &&
                      S_ISREG(file.st_mode);
    return is_program ? file.st_mode : 0;
}

static mode_t read_mode_in_path(const char *name)
{
    mode_t mode = 0;
    for (const char *folder = getenv("PATH"); folder && !mode;) {
        size_t length = strcspn(folder, ":");
        char path[PATH_MAX];
        if (length + strlen(name) + 2 <= sizeof path) {
            memcpy(path, folder, length);
            path[length] = '/';
            memcpy(path + length + (length > 0), name, strlen(name) + 1);
            mode = read_mode(path);
        }
        folder = folder[length] ? folder + length + 1 : NULL;
    }
    return mode;
}

static int execute(bool searches_path, const char *file, char *const argv[],
                   char *const environment[])
{
    if (watched_pid && watched_pid == getpid() &&
        (searches_path && !strchr(file, '/') ? read_mode_in_path(file) : read_mode(file)) &
            (S_ISUID | S_ISGID)) {
        rk_link_leave(0);
    }
    return find_next(searches_path)(file, argv, environment);
}

static int execute_list(bool searches_path, const char *file, const char *first, va_list rest)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(counted, const char *)) {
        count++;
    }
    va_end(counted);
    char *argv[count];
    for (size_t i = 0; i < count; i++) {
        argv[i] = i ? va_arg(rest, char *) : (char *)first;
    }
    return execute(searches_path, file, argv, environ);
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    return execute(false, path, argv, envp);
}

EXPORTED int execv(const char *path, char *const argv[])
{
    return execute(false, path, argv, environ);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    return execute(true, file, argv, environ);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return execute(true, file, argv, envp);
}

EXPORTED int execl(const char *path, const char *arg, ...)
{
    va_list rest;
    va_start(rest, arg);
    int result = execute_list(false, path, arg, rest);
    va_end(rest);
    return result;
}

EXPORTED int execlp(const char *file, const char *arg, ...)
{
    va_list rest;
    va_start(rest, arg);
    int result = execute_list(true, file, arg, rest);
    va_end(rest);
    return result;
}
