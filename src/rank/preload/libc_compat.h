/* libc_compat.h: lets the preload libraries load with any C library that a job may bring along.
 *
 * LD_PRELOAD reaches every program of a job, also one in a container, and the loader ends a program
 * if a preloaded library needs a symbol or a symbol version that is missing. So the libraries need
 * nothing that glibc 2.17 or musl lacks, whichever glibc they are built with. The build includes
 * this header in all their files, and test_old_libc checks the result. To use a function that is
 *   - newer than glibc 2.17: replace it with its system call here;
 *   - in libdl or libpthread before glibc 2.34: add it to the lists in CMakeLists.txt;
 *   - missing from musl: make it weak here, and call it only where the C library is glibc. */
#pragma once

#include <dlfcn.h>
#include <execinfo.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define gettid() ((pid_t)syscall(SYS_gettid))
#define memfd_create(name, flags) ((int)syscall(SYS_memfd_create, (name), (flags)))

#pragma weak _r_debug
#pragma weak backtrace
#pragma weak dladdr1
#pragma weak gnu_get_libc_version
#pragma weak on_exit

static inline bool rk_libc_is_glibc(void)
{
    return gnu_get_libc_version != NULL;
}

/** Returns the environment, given a constructor's third argument, which only glibc passes. */
static inline char **rk_constructor_environment(char **argument)
{
    return rk_libc_is_glibc() ? argument : environ;
}

// glibc links pthread_atfork() statically, as a call of this function, which musl lacks.
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *library) __attribute__((weak, visibility("default")));
#define pthread_atfork(prepare, parent, child)                                                     \
    (__register_atfork ? __register_atfork((prepare), (parent), (child), NULL) : 0)

// The same holds for at_quick_exit().
int __cxa_at_quick_exit(void (*handler)(void), void *library)
    __attribute__((weak, visibility("default")));
