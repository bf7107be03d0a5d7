/* numbered_calls.c: syscall(). The numbers of logged calls go to those calls' wrappers. */
#include "rank/replay/kernel.h"
#include "rank/replay/system/call.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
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
    if (is_programs) {
        translate_ids(number, words);
    }
    return RK_REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
