#include "node/recovery/in_gdb/container_files.h"

#include "common/base/rooted_path.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

// The C library's headers define some of these names inline, so each has another name in C.
#define REPLACE(type, name, parameters)                                                            \
    __attribute__((visibility("default"))) type replaced_##name parameters __asm__(#name);         \
    type replaced_##name parameters

#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static void *_Atomic next;                                                                 \
        (__typeof__(&replaced_##name))find_next(&next, #name);                                     \
    })

static void *find_next(void *_Atomic *next, const char *name)
{
    if (!*next) {
        *next = dlsym(RTLD_NEXT, name);
    }
    return *next;
}

const char *rk_container_file_locate(const char *path, char **owned)
{
    if (!rk_path_is_rooted(path)) {
        return path;
    }
    int former_errno = errno;
    *owned = rk_path_resolve(path);
    errno = former_errno;
    return *owned ? *owned : ""; // That fails with ENOENT.
}

REPLACE(int, open, (const char *path, int flags, ...))
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    g_autofree char *owned = NULL;
    return NEXT(open)(rk_container_file_locate(path, &owned), flags, mode);
}

REPLACE(FILE *, fopen64, (const char *path, const char *modes))
{
    g_autofree char *owned = NULL;
    return NEXT(fopen64)(rk_container_file_locate(path, &owned), modes);
}

REPLACE(int, stat, (const char *path, void *status))
{
    g_autofree char *owned = NULL;
    return NEXT(stat)(rk_container_file_locate(path, &owned), status);
}

// What stat() is in a gdb that was built for glibc before 2.33. The lookup of that old name finds
// nothing in a newer glibc. On x86-64 there is one version of the struct.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
REPLACE(int, __xstat, (int version G_GNUC_UNUSED, const char *path, void *status))
{
    g_autofree char *owned = NULL;
    return (int)syscall(SYS_stat, rk_container_file_locate(path, &owned), status);
}

REPLACE(char *, canonicalize_file_name, (const char *path))
{
    return rk_path_is_rooted(path) ? rk_path_resolve(path) : NEXT(canonicalize_file_name)(path);
}

REPLACE(char *, realpath, (const char *path, char *buffer))
{
    char *real = replaced_canonicalize_file_name(path);
    if (!real || !buffer) {
        return real;
    }
    g_strlcpy(buffer, real, PATH_MAX);
    g_free(real);
    return buffer;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
REPLACE(char *, __realpath_chk, (const char *path, char *buffer, size_t size G_GNUC_UNUSED))
{
    return replaced_realpath(path, buffer);
}
