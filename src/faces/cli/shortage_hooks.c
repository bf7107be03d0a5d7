// When an allocation or an open() fails, libdw answers that a file has no line tables, Jansson that
// a text is not JSON, and GLib and ZeroMQ abort. No caller can tell those answers from true ones.
// So the program defines these functions of the C library itself, as ELF allows, and each passes
// the call on and ends the process on a shortage. mmap() is not among them, since libelf and
// malloc() have ways to do without.
#undef _FORTIFY_SOURCE   // It would define open() inline.
#undef _FILE_OFFSET_BITS // It would rename open() to open64().
#undef _TIME_BITS
#include "faces/cli/shortage_hooks.h"

#include "common/base/shortage.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#if defined __SANITIZE_ADDRESS__
#define HAS_ASAN 1
#elif defined __has_feature
#define HAS_ASAN __has_feature(address_sanitizer)
#endif

enum {
    THREAD_STACK_BYTES = 8 << 20,
    MAIN_STACK_BYTES = 1 << 20,
};

static bool has_room(size_t size)
{
    void *trial = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, size) == 0;
}

static G_GNUC_NO_INLINE void grow_stack(void)
{
    volatile char pages[MAIN_STACK_BYTES];
    pages[0] = 0;
    (void)pages;
}

void rk_shortage_prepare(void)
{
    struct rlimit space, stack;
    if (getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur == RLIM_INFINITY) {
        return;
    }
    mallopt(M_ARENA_MAX, 1); // Each thread's own arena would take 64 MiB of the address space.
    // A stack that cannot grow later is a SIGSEGV.
    if (!has_room(2 * (size_t)MAIN_STACK_BYTES)) {
        rk_shortage_end(RK_SHORTAGE_MEMORY);
    }
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur >= 4 * (rlim_t)MAIN_STACK_BYTES) {
        grow_stack();
    }
}

// AddressSanitizer defines the same functions.
#if !HAS_ASAN

// Declares `next`, the definition of @name that ours hides.
#define FIND_NEXT(name)                                                                            \
    static __typeof__(name) *found;                                                                \
    __typeof__(name) *next = __atomic_load_n(&found, __ATOMIC_RELAXED);                            \
    if (!next) {                                                                                   \
        next = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                        \
        __atomic_store_n(&found, next, __ATOMIC_RELAXED);                                          \
    }

// A request for more than the host has comes from a damaged file. Its refusal is left to the
// caller.
static bool is_sane(size_t size)
{
    struct sysinfo host;
    return size > 0 &&
           (sysinfo(&host) != 0 || size / host.mem_unit <= host.totalram + host.totalswap);
}

static void *check_block(void *block, size_t size)
{
    if (!block && is_sane(size)) {
        rk_shortage_notice(RK_SHORTAGE_MEMORY);
    }
    return block;
}

static void check_errno(bool has_failed)
{
    if (has_failed && (errno == EMFILE || errno == ENFILE || errno == ENOMEM)) {
        rk_shortage_notice(errno == ENOMEM ? RK_SHORTAGE_MEMORY : RK_SHORTAGE_FILES);
    }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.

void *malloc(size_t size)
{
    FIND_NEXT(malloc)
    return check_block(next(size), size);
}

void *realloc(void *block, size_t size)
{
    FIND_NEXT(realloc)
    return check_block(next(block, size), size);
}

// Before glibc 2.34, dlsym() calls this, and makes do with NULL.
void *calloc(size_t count, size_t size)
{
    static __thread volatile bool is_looking;
    if (is_looking) {
        return NULL;
    }
    is_looking = true;
    FIND_NEXT(calloc)
    is_looking = false;
    size_t total;
    return check_block(next(count, size), __builtin_mul_overflow(count, size, &total) ? 0 : total);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    FIND_NEXT(posix_memalign)
    int failure = next(block, alignment, size);
    check_block(NULL, failure == ENOMEM ? size : 0);
    return failure;
}

// glibc gives EAGAIN for a stack that it cannot map too.
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *data)
{
    FIND_NEXT(pthread_create)
    int failure = next(thread, attributes, run, data);
    if (failure == EAGAIN) {
        pthread_attr_t usual;
        size_t size = THREAD_STACK_BYTES;
        if (pthread_getattr_default_np(&usual) == 0) {
            pthread_attr_getstacksize(&usual, &size);
        }
        rk_shortage_notice(has_room(size + MAIN_STACK_BYTES) ? RK_SHORTAGE_PROCESSES
                                                             : RK_SHORTAGE_MEMORY);
    }
    return failure;
}

pid_t fork(void)
{
    FIND_NEXT(fork)
    pid_t child = next();
    if (child < 0) {
        rk_shortage_notice(errno == EAGAIN ? RK_SHORTAGE_PROCESSES : RK_SHORTAGE_MEMORY);
    }
    return child;
}

// NOLINTBEGIN(bugprone-macro-parentheses): types and parameter lists cannot be parenthesised.
#define HOOK(Result, name, parameters, arguments, failure)                                         \
    Result name parameters                                                                         \
    {                                                                                              \
        FIND_NEXT(name)                                                                            \
        Result result = next arguments;                                                            \
        check_errno(result == failure);                                                            \
        return result;                                                                             \
    }

#define HOOK_OPEN(name)                                                                            \
    int name(const char *path, int flags, ...)                                                     \
    {                                                                                              \
        FIND_NEXT(name)                                                                            \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        bool makes = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;                        \
        int fd = next(path, flags, makes ? va_arg(rest, mode_t) : 0);                              \
        va_end(rest);                                                                              \
        check_errno(fd < 0);                                                                       \
        return fd;                                                                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)

HOOK_OPEN(open)
HOOK_OPEN(open64)
HOOK(FILE *, fopen, (const char *path, const char *mode), (path, mode), NULL)
HOOK(FILE *, fopen64, (const char *path, const char *mode), (path, mode), NULL)
HOOK(DIR *, opendir, (const char *path), (path), NULL)
HOOK(int, socket, (int domain, int type, int protocol), (domain, type, protocol), -1)
HOOK(int, socketpair, (int domain, int type, int protocol, int ends[2]),
     (domain, type, protocol, ends), -1)
HOOK(int, pipe, (int ends[2]), (ends), -1)
HOOK(int, pipe2, (int ends[2], int flags), (ends, flags), -1)
HOOK(int, eventfd, (unsigned count, int flags), (count, flags), -1)
HOOK(int, epoll_create1, (int flags), (flags), -1)
HOOK(int, memfd_create, (const char *name, unsigned flags), (name, flags), -1)

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif
