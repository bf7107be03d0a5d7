#include "rank/writes/log_writes.h"

#include "common/rank_interface/write_log.h"
#include "rank/writes/claims.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    N_RECENT = 1024,
};

// Keeps the log short for a program that opens a file at each of its steps.
static bool is_logged(const char *path, bool is_replaced)
{
    static uint64_t recent[N_RECENT];
    uint64_t hash = rk_path_hash(path, is_replaced);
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

int rk_log_descriptor(int fd)
{
    log_file(fd, false);
    return fd;
}

FILE *rk_log_stream(FILE *stream)
{
    log_file(stream ? fileno(stream) : -1, false);
    return stream;
}

int rk_log_renamed(int result, int folder, const char *path)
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
