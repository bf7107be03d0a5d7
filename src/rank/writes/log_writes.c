/* log_writes.c: librankle-writes.so, which logs the files that a program opens for writing, so that
 * `rankle compare` can tell when both runs write the same one. See
 * common/rank_interface/write_log.h. */
#include "common/rank_interface/write_log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    N_RECENT = 1024,
};

// Keeps the log short for a program that opens a file at each of its steps.
static bool is_logged(const char *path, bool is_replaced)
{
    static uint64_t recent[N_RECENT];
    uint64_t hash = 0xcbf29ce484222325 + is_replaced; // FNV-1a
    for (; *path; path++) {
        hash = (hash ^ (unsigned char)*path) * 0x100000001b3;
    }
    return __atomic_exchange_n(&recent[hash % N_RECENT], hash, __ATOMIC_RELAXED) == hash;
}

static void append_entry(const char *log, int fd, int64_t time)
{
    char link[32], entry[PATH_MAX + 32];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    int start = snprintf(entry, sizeof entry, "%lld ", (long long)time);
    ssize_t length = readlink(link, entry + start, PATH_MAX);
    if (length <= 0) {
        return;
    }
    entry[start + length] = '\0';
    long log_fd = is_logged(entry + start, time == 0)
                      ? -1
                      : syscall(SYS_openat, AT_FDCWD, log, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log_fd >= 0) {
        syscall(SYS_write, log_fd, entry, start + length + 1);
        syscall(SYS_close, log_fd);
    }
}

static void log_file(int fd, bool is_replaced)
{
    int saved_errno = errno;
    const char *log = getenv(RK_WRITE_LOG_VARIABLE);
    struct stat file;
    if (log && fd >= 0 && (is_replaced || (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY) &&
        syscall(SYS_fstat, fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink > 0) {
        append_entry(log, fd, is_replaced || file.st_size == 0 ? 0 : rk_write_log_time(&file));
    }
    errno = saved_errno;
}

static int log_descriptor(int fd)
{
    log_file(fd, false);
    return fd;
}

static FILE *log_stream(FILE *stream)
{
    log_file(stream ? fileno(stream) : -1, false);
    return stream;
}

static int log_renamed(int result, int folder, const char *path)
{
    int saved_errno = errno;
    long fd = result == 0 ? syscall(SYS_openat, folder, path, O_PATH | O_CLOEXEC) : -1;
    if (fd >= 0) {
        log_file((int)fd, true);
        syscall(SYS_close, fd);
    }
    errno = saved_errno;
    return result;
}

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

// The mode is passed only with these flags.
#define READ_MODE(flags)                                                                           \
    va_list rest;                                                                                  \
    va_start(rest, flags);                                                                         \
    mode_t mode = (flags)&O_CREAT || ((flags)&O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;  \
    va_end(rest)

// NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name): the
// macro defines functions, and the C library's names for parameters are reserved.
#define WRAP_OPENERS(suffix)                                                                       \
    EXPORTED int open##suffix(const char *path, int flags, ...)                                    \
    {                                                                                              \
        READ_MODE(flags);                                                                          \
        return log_descriptor(NEXT(open##suffix)(path, flags, mode));                              \
    }                                                                                              \
    EXPORTED int openat##suffix(int folder, const char *path, int flags, ...)                      \
    {                                                                                              \
        READ_MODE(flags);                                                                          \
        return log_descriptor(NEXT(openat##suffix)(folder, path, flags, mode));                    \
    }                                                                                              \
    EXPORTED int creat##suffix(const char *path, mode_t mode)                                      \
    {                                                                                              \
        return log_descriptor(NEXT(creat##suffix)(path, mode));                                    \
    }                                                                                              \
    EXPORTED FILE *fopen##suffix(const char *path, const char *mode)                               \
    {                                                                                              \
        return log_stream(NEXT(fopen##suffix)(path, mode));                                        \
    }                                                                                              \
    EXPORTED FILE *freopen##suffix(const char *path, const char *mode, FILE *stream)               \
    {                                                                                              \
        return log_stream(NEXT(freopen##suffix)(path, mode, stream));                              \
    }

WRAP_OPENERS()
WRAP_OPENERS(64)

EXPORTED int rename(const char *from, const char *to)
{
    return log_renamed(NEXT(rename)(from, to), AT_FDCWD, to);
}

EXPORTED int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    return log_renamed(NEXT(renameat)(from_folder, from, to_folder, to), to_folder, to);
}

EXPORTED int renameat2(int from_folder, const char *from, int to_folder, const char *to,
                       unsigned flags)
{
    return log_renamed(NEXT(renameat2)(from_folder, from, to_folder, to, flags), to_folder, to);
}
// NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
