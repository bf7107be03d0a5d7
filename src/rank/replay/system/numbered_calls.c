/* numbered_calls.c: syscall(). The numbers of logged calls go to those calls' wrappers, or are
 * logged here. */
#include "rank/replay/kernel.h"
#include "rank/replay/system/call.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <time.h>

#undef gettid
pid_t gettid(void);
ssize_t getrandom(void *buffer, size_t size, unsigned flags);

// Each of these takes the system call's own arguments, and the ABI lets it ignore any further ones.
static void *find_wrapper(long number)
{
    // clang-format off
#define SAME(name) case SYS_##name: return (void *)(name);
    switch (number) {
    SAME(read) SAME(write) SAME(readv) SAME(writev) SAME(lseek) SAME(openat) SAME(close) SAME(mmap)
    SAME(getpid) SAME(gettid) SAME(getppid) SAME(getuid) SAME(getrandom) SAME(kill)
    SAME(clock_gettime) SAME(gettimeofday) SAME(mkdirat) SAME(unlinkat) SAME(renameat)
    SAME(truncate) SAME(ftruncate) SAME(fchmod) SAME(linkat) SAME(symlinkat) SAME(chdir)
    SAME(readlinkat) SAME(fchownat) SAME(fsync)
#ifdef SYS_open
    SAME(open) SAME(creat) SAME(mkdir) SAME(rmdir) SAME(unlink) SAME(rename) SAME(link)
    SAME(symlink) SAME(chmod) SAME(chown) SAME(utimes) SAME(access) SAME(readlink) SAME(time)
#endif
    case SYS_pread64: return (void *)pread;
    case SYS_pwrite64: return (void *)pwrite;
    default: return NULL;
    }
    // clang-format on
}

static bool returns_long(long number)
{
    return number == SYS_read || number == SYS_write || number == SYS_readv ||
           number == SYS_writev || number == SYS_pread64 || number == SYS_pwrite64 ||
           number == SYS_lseek || number == SYS_mmap;
}

// What a call fills that has no wrapper of its own: its argument @index points to @size bytes, or
// if that is 0, to as many as the call returns, and the next argument says how many fit.
typedef struct {
    long number;
    const char *name;
    int index, path_index; // From 1 on; 0 is for none.
    size_t size;
} Filled;

#define FILLS(name, ...)                                                                           \
    {                                                                                              \
        SYS_##name, #name, __VA_ARGS__                                                             \
    }

static const Filled filling_calls[] = {
    FILLS(fstat, 2, 0, sizeof(struct stat)),
    FILLS(newfstatat, 3, 2, sizeof(struct stat)),
    FILLS(statx, 5, 2, sizeof(struct statx)),
    FILLS(statfs, 2, 1, sizeof(struct statfs)),
    FILLS(faccessat, 0, 2),
    FILLS(getdents64, 2),
    FILLS(getcwd, 1),
    FILLS(uname, 1, 0, sizeof(struct utsname)),
    FILLS(getrusage, 2, 0, sizeof(struct rusage)),
#ifdef SYS_stat
    FILLS(stat, 2, 1, sizeof(struct stat)),
    FILLS(lstat, 2, 1, sizeof(struct stat)),
    FILLS(getdents, 2),
#endif
};

static const Filled *find_filled(long number)
{
    for (size_t i = 0; i < sizeof filling_calls / sizeof *filling_calls; i++) {
        if (filling_calls[i].number == number) {
            return &filling_calls[i];
        }
    }
    return NULL;
}

static long call_kernel(long number, const uintptr_t *words)
{
    return RK_REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

static long exchange_filled(const Filled *filled, const uintptr_t *words)
{
    const char *path = filled->path_index ? (const char *)words[filled->path_index - 1] : NULL;
    RkCall call =
        rk_call_begin((RkCall){RK_CALL_syscall, filled->name, path, filled->number}, NULL, false);
    long result = call.is_replayed ? call.result : call_kernel(filled->number, words);
    size_t size = filled->size || !filled->index
                      ? rk_size_if_done(result, filled->size)
                      : rk_call_count_filled(&call, result, words[filled->index]);
    rk_call_exchange(&call, result, filled->index ? (void *)words[filled->index - 1] : NULL, size);
    rk_call_end(&call);
    return result;
}

// The numbers from 425 on are the same on all processors, and older headers lack them.
static const char *name_uncovered(long number)
{
    return number == SYS_io_setup ? "io_setup"
           : number == 425        ? "io_uring_setup"
           : number == 437        ? "openat2"
                                  : NULL;
}

// The program knows itself by its recorded id. Any other process's id becomes one that is invalid.
static void translate_ids(long number, uintptr_t *words)
{
    if (rk_replay.start && number == SYS_tgkill && (pid_t)words[0] != rk_replay.start->pid) {
        words[0] = 0;
    }
    for (size_t i = 0; rk_replay.start && number == SYS_tgkill && i < 2; i++) {
        words[i] =
            (pid_t)words[i] == rk_replay.start->pid ? (uintptr_t)rk_kernel(SYS_getpid) : words[i];
    }
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
RK_EXPORTED long syscall(long number, ...)
{
    uintptr_t words[6];
    va_list rest;
    va_start(rest, number);
    for (size_t i = 0; i < 6; i++) {
        words[i] = va_arg(rest, uintptr_t);
    }
    va_end(rest);
    // conda's C++ library reads its clocks here, perhaps for another library's constructor.
    bool is_programs = (rk_call_is_in_main() || number == SYS_clock_gettime) &&
                       !rk_replay_is_guarded() && !rk_is_support_code(RK_CALLER);
    // UCX patches the C library's mmap() and munmap(), and comes here to carry them out.
    bool is_anonymous = number == SYS_mmap && words[3] & MAP_ANONYMOUS;
    long (*wrapper)(uintptr_t, ...) = is_programs && !is_anonymous ? find_wrapper(number) : NULL;
    if (wrapper) {
        long result = wrapper(words[0], words[1], words[2], words[3], words[4], words[5]);
        return returns_long(number) ? result : (int)result;
    }
    if (is_programs && find_filled(number)) {
        return exchange_filled(find_filled(number), words);
    }
    if (is_programs && name_uncovered(number)) {
        rk_call_refuse(name_uncovered(number), RK_LIMIT_CALL, NULL);
    }
    if (is_programs) {
        translate_ids(number, words);
    }
    return call_kernel(number, words);
}
