/* wrappers.c: librankle-writes.so, which `rankle compare` preloads into both runs. It wraps the C
 * library's functions that take a file's name, for claims.h and log_writes.h. */
#include "rank/writes/claims.h"
#include "rank/writes/log_writes.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

// All these functions have only integers and pointers as arguments, and so do their results. Those
// are in registers, also the optional mode of open(), so one type serves for all.
typedef long (*Function)(long, long, long, long, long);

static Function find_next(Function *found, const char *name)
{
    Function next = __atomic_load_n(found, __ATOMIC_RELAXED);
    if (!next) {
        next = (Function)dlsym(RTLD_NEXT, name);
        __atomic_store_n(found, next, __ATOMIC_RELAXED);
    }
    return next;
}

// Defines the wrapper of @name, whose arguments are a to e, and in which `next` is the wrapped one.
// The label keeps it apart from the C library's declaration, which differs between versions.
// A program may look for a function that its C library lacks, such as statx(), and find the
// wrapper.
#define WRAP(name, result)                                                                         \
    __attribute__((visibility("default"))) long wrap_##name(long, long, long, long,                \
                                                            long) __asm__(#name);                  \
    long wrap_##name(long a, long b, long c, long d, long e)                                       \
    {                                                                                              \
        static Function found;                                                                     \
        Function next = find_next(&found, #name);                                                  \
        char copy[RK_CLAIM_PATH_BYTES];                                                            \
        return next ? (result) : (errno = ENOSYS, -1);                                             \
    }

#define PATH(folder, path, use) (long)rk_claims_resolve(folder, (const char *)(path), use, copy)

static RkFileUse use_of_flags(long flags)
{
    return flags & (O_DIRECTORY | O_PATH) ? RK_FILE_READ
           : flags & O_TRUNC              ? RK_FILE_EMPTY
           : flags & O_CREAT              ? RK_FILE_CREATE
           : flags & (O_WRONLY | O_RDWR)  ? RK_FILE_CHANGE
                                          : RK_FILE_READ;
}

static RkFileUse use_of_mode(long address)
{
    const char *mode = (const char *)address;
    return *mode == 'w'        ? RK_FILE_EMPTY
           : *mode == 'a'      ? RK_FILE_CREATE
           : strchr(mode, '+') ? RK_FILE_CHANGE
                               : RK_FILE_READ;
}

#define WRAP_OPEN(name)                                                                            \
    WRAP(name, rk_log_descriptor((int)next(PATH(AT_FDCWD, a, use_of_flags(b)), b, c, d, e)))
#define WRAP_OPENAT(name)                                                                          \
    WRAP(name, rk_log_descriptor((int)next(a, PATH((int)a, b, use_of_flags(c)), c, d, e)))
#define WRAP_CREAT(name)                                                                           \
    WRAP(name, rk_log_descriptor((int)next(PATH(AT_FDCWD, a, RK_FILE_EMPTY), b, c, d, e)))
#define WRAP_FOPEN(name)                                                                           \
    WRAP(name, (long)rk_log_stream((FILE *)next(PATH(AT_FDCWD, a, use_of_mode(b)), b, c, d, e)))

// The path is the first argument; the second, after a folder; or comes after a version of the ABI.
#define WRAP_PATH(name, use) WRAP(name, next(PATH(AT_FDCWD, a, use), b, c, d, e))
#define WRAP_PATH_AT(name, use) WRAP(name, next(a, PATH((int)a, b, use), c, d, e))
#define WRAP_OLD_STAT(name) WRAP(name, next(a, PATH(AT_FDCWD, b, RK_FILE_READ), c, d, e))
#define WRAP_OLD_STAT_AT(name) WRAP(name, next(a, b, PATH((int)b, c, RK_FILE_READ), d, e))

#define WRAP_WITH_SUFFIX(suffix)                                                                   \
    WRAP_OPEN(open##suffix)                                                                        \
    WRAP_OPEN(__open##suffix##_2)                                                                  \
    WRAP_OPENAT(openat##suffix)                                                                    \
    WRAP_OPENAT(__openat##suffix##_2)                                                              \
    WRAP_CREAT(creat##suffix)                                                                      \
    WRAP_FOPEN(fopen##suffix)                                                                      \
    WRAP_FOPEN(freopen##suffix)                                                                    \
    WRAP_PATH(truncate##suffix, RK_FILE_CHANGE)                                                    \
    WRAP_PATH(stat##suffix, RK_FILE_READ)                                                          \
    WRAP_PATH(lstat##suffix, RK_FILE_READ)                                                         \
    WRAP_PATH(statfs##suffix, RK_FILE_READ)                                                        \
    WRAP_PATH_AT(fstatat##suffix, RK_FILE_READ)                                                    \
    WRAP_OLD_STAT(__xstat##suffix)                                                                 \
    WRAP_OLD_STAT(__lxstat##suffix)                                                                \
    WRAP_OLD_STAT_AT(__fxstatat##suffix)

// Resolves both names of a rename, and logs the new one. @copy is room for the first.
static long move(Function next, bool has_folders, const long arguments[5], char *copy)
{
    char other_copy[RK_CLAIM_PATH_BYTES];
    int from_folder = has_folders ? (int)arguments[0] : AT_FDCWD,
        to_folder = has_folders ? (int)arguments[2] : AT_FDCWD;
    long from = PATH(from_folder, arguments[has_folders ? 1 : 0], RK_FILE_CHANGE);
    const char *to = (const char *)arguments[has_folders ? 3 : 1];
    // Only regular files are claimed.
    struct stat moved;
    if (syscall(SYS_newfstatat, from_folder, from, &moved, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(moved.st_mode)) {
        to = rk_claims_resolve(to_folder, to, RK_FILE_EMPTY, other_copy);
    }
    long result = has_folders ? next(from_folder, from, to_folder, (long)to, arguments[4])
                              : next(from, (long)to, 0, 0, 0);
    return rk_log_renamed((int)result, to_folder, to);
}

#define WRAP_MOVE(name, has_folders)                                                               \
    WRAP(name, move(next, has_folders, (long[]){a, b, c, d, e}, copy))

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the C library's names.
WRAP_WITH_SUFFIX()
WRAP_WITH_SUFFIX(64)
WRAP_PATH(access, RK_FILE_READ)
WRAP_PATH(eaccess, RK_FILE_READ)
WRAP_PATH(euidaccess, RK_FILE_READ)
WRAP_PATH(chmod, RK_FILE_READ)
WRAP_PATH(utime, RK_FILE_READ)
WRAP_PATH(utimes, RK_FILE_READ)
WRAP_PATH(unlink, RK_FILE_REMOVE)
WRAP_PATH(remove, RK_FILE_REMOVE)
WRAP_PATH_AT(statx, RK_FILE_READ)
WRAP_PATH_AT(faccessat, RK_FILE_READ)
WRAP_PATH_AT(fchmodat, RK_FILE_READ)
WRAP_PATH_AT(utimensat, RK_FILE_READ)
WRAP_PATH_AT(unlinkat, RK_FILE_REMOVE)
WRAP_MOVE(rename, false)
WRAP_MOVE(renameat, true)
WRAP_MOVE(renameat2, true)
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
