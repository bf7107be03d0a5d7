/* own_program.h: the path by which a process executes its own program anew, from a constructor. */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/**
 * The process takes its name from this path, so the one that it was started by is kept, unless that
 * was a script's. The result may lie in @own.
 */
static inline const char *rk_own_program(char own[PATH_MAX])
{
    const char *given = (const char *)getauxval(AT_EXECFN);
    struct stat a, b;
    if (given && syscall(SYS_newfstatat, AT_FDCWD, given, &a, 0) == 0 &&
        syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/exe", &b, 0) == 0 && a.st_ino == b.st_ino &&
        a.st_dev == b.st_dev) {
        return given;
    }
    long length = syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", own, PATH_MAX - 1);
    own[length > 0 ? length : 0] = '\0';
    return own;
}
