/* file_changes.c: calls that change files. A replay gives their recorded results. It also renames,
 * removes and truncates its own stand-ins, so that those end up as the original files did. */
#include "rank/replay/kernel.h"
#include "rank/replay/system/call.h"
#include "rank/replay/system/stand_ins.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <utime.h>

typedef struct {
    int folder;
    const char *path;
} Place;

static void change_stand_in(const RkCall *call, const char *absolute, const char *other)
{
    char path[PATH_MAX], other_path[PATH_MAX];
    rk_stand_in_locate(absolute, path);
    if (call->id == RK_CALL_mkdir) {
        rk_kernel(SYS_mkdirat, AT_FDCWD, path, S_IRWXU);
    } else if (call->id == RK_CALL_truncate) {
        rk_kernel(SYS_truncate, path, call->number);
    } else if (call->id == RK_CALL_unlink) {
        rk_kernel(SYS_unlinkat, AT_FDCWD, path, 0);
        rk_kernel(SYS_unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
    } else if (other) {
        rk_stand_in_locate(other, other_path);
        rk_kernel(call->id == RK_CALL_rename ? SYS_renameat : SYS_linkat, AT_FDCWD, path, AT_FDCWD,
                  other_path, 0);
    }
}

// The data are the absolute paths. An unlogged call, as in another thread, changes only stand-ins.
static int finish_change(const RkCall *call, int result, Place first, Place second)
{
    char paths[2 * PATH_MAX];
    const char *texts = call->is_replayed ? rk_call_data_as_text(call) : paths;
    size_t size = call->is_replayed ? call->size : 0;
    if (result == 0 && (call->is_recorded || call->is_unlogged)) {
        size = rk_path_resolve(first.folder, first.path, paths);
        size += second.path ? rk_path_resolve(second.folder, second.path, paths + size) : 0;
    }
    rk_call_log(call, result, paths, size);
    if (size > 0 && (call->is_replayed || call->is_unlogged)) {
        size_t first_size = strlen(texts) + 1;
        change_stand_in(call, texts, first_size < size ? texts + first_size : NULL);
    }
    return result;
}

// The result of an unlogged call is 0.
#define CHANGE(name, id, parameters, arguments, number, folder, path, ...)                         \
    RK_EXPORTED int name parameters;                                                               \
    int name parameters                                                                            \
    {                                                                                              \
        RK_CALL(call, id, path, number);                                                           \
        int result =                                                                               \
            call.is_replayed || call.is_unlogged ? (int)call.result : RK_REAL(name) arguments;     \
        return finish_change(&call, result, (Place){(folder), (path)}, (Place){__VA_ARGS__});      \
    }

#define RESULT_ONLY(name, id, parameters, arguments, path)                                         \
    RK_LOGGED(int, name, id, parameters, arguments, path, 0, NULL, 0)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
CHANGE(mkdir, mkdir, (const char *path, mode_t mode), (path, mode), 0, AT_FDCWD, path, 0)
CHANGE(mkdirat, mkdir, (int in, const char *path, mode_t mode), (in, path, mode), 0, in, path, 0)
CHANGE(unlink, unlink, (const char *path), (path), 0, AT_FDCWD, path, 0)
CHANGE(remove, unlink, (const char *path), (path), 0, AT_FDCWD, path, 0)
CHANGE(rmdir, unlink, (const char *path), (path), 0, AT_FDCWD, path, 0)
CHANGE(unlinkat, unlink, (int in, const char *path, int flags), (in, path, flags), 0, in, path, 0)
CHANGE(truncate, truncate, (const char *path, off_t size), (path, size), size, AT_FDCWD, path, 0)
CHANGE(rename, rename, (const char *path, const char *new), (path, new), 0, AT_FDCWD, path,
       AT_FDCWD, new)
CHANGE(renameat, rename, (int in, const char *path, int to, const char *new), (in, path, to, new),
       0, in, path, to, new)
CHANGE(renameat2, rename, (int in, const char *path, int to, const char *new, unsigned flags),
       (in, path, to, new, flags), 0, in, path, to, new)
CHANGE(link, link, (const char *path, const char *new), (path, new), 0, AT_FDCWD, path, AT_FDCWD,
       new)
CHANGE(linkat, link, (int in, const char *path, int to, const char *new, int flags),
       (in, path, to, new, flags), 0, in, path, to, new)
RK_ALIAS(truncate64, truncate);

RK_EXPORTED int ftruncate(int fd, off_t size)
{
    if (rk_descriptor_is_added(fd)) {
        return RK_REAL(ftruncate)(fd, size);
    }
    RK_CALL(call, truncate, NULL, size);
    int result = call.is_replayed ? (int)call.result : RK_REAL(ftruncate)(fd, size);
    rk_call_log(&call, result, NULL, 0);
    if (call.is_replayed && result == 0) {
        rk_kernel(SYS_ftruncate, fd, size);
    }
    return result;
}

RK_ALIAS(ftruncate64, ftruncate);

RESULT_ONLY(symlink, symlink, (const char *target, const char *path), (target, path), path)
RESULT_ONLY(symlinkat, symlink, (const char *target, int in, const char *path), (target, in, path),
            path)
RESULT_ONLY(mkfifo, mkdir, (const char *path, mode_t mode), (path, mode), path)
RESULT_ONLY(mknod, mkdir, (const char *path, mode_t mode, dev_t device), (path, mode, device), path)
RESULT_ONLY(lchmod, chmod, (const char *path, mode_t mode), (path, mode), path)
RESULT_ONLY(lutimes, utime, (const char *path, const struct timeval times[2]), (path, times), path)
RESULT_ONLY(syncfs, fsync, (int fd), (fd), NULL)
RESULT_ONLY(sync_file_range, fsync, (int fd, off64_t offset, off64_t size, unsigned flags),
            (fd, offset, size, flags), NULL)
RESULT_ONLY(shm_unlink, unlink, (const char *name), (name), name)
RESULT_ONLY(chmod, chmod, (const char *path, mode_t mode), (path, mode), path)
RESULT_ONLY(fchmod, chmod, (int fd, mode_t mode), (fd, mode), NULL)
RESULT_ONLY(fchmodat, chmod, (int in, const char *path, mode_t mode, int flags),
            (in, path, mode, flags), path)
RESULT_ONLY(chown, chown, (const char *path, uid_t user, gid_t group), (path, user, group), path)
RESULT_ONLY(lchown, chown, (const char *path, uid_t user, gid_t group), (path, user, group), path)
RESULT_ONLY(fchown, chown, (int fd, uid_t user, gid_t group), (fd, user, group), NULL)
RESULT_ONLY(fchownat, chown, (int in, const char *path, uid_t user, gid_t group, int flags),
            (in, path, user, group, flags), path)
RESULT_ONLY(utime, utime, (const char *path, const struct utimbuf *times), (path, times), path)
RESULT_ONLY(utimes, utime, (const char *path, const struct timeval times[2]), (path, times), path)
RESULT_ONLY(futimes, utime, (int fd, const struct timeval times[2]), (fd, times), NULL)
RESULT_ONLY(futimens, utime, (int fd, const struct timespec times[2]), (fd, times), NULL)
RESULT_ONLY(utimensat, utime, (int in, const char *path, const struct timespec times[2], int flags),
            (in, path, times, flags), path)
RESULT_ONLY(flock, flock, (int fd, int operation), (fd, operation), NULL)
RESULT_ONLY(lockf, flock, (int fd, int command, off_t size), (fd, command, size), NULL)
RESULT_ONLY(posix_fallocate, truncate, (int fd, off_t offset, off_t size), (fd, offset, size), NULL)
RESULT_ONLY(fallocate, truncate, (int fd, int mode, off_t offset, off_t size),
            (fd, mode, offset, size), NULL)
RK_ALIAS(lockf64, lockf);
RK_ALIAS(posix_fallocate64, posix_fallocate);
RK_ALIAS(fallocate64, fallocate);

// An added print may be followed by one of these.
#define SYNC(name)                                                                                 \
    RK_EXPORTED int name(int fd)                                                                   \
    {                                                                                              \
        RK_CALL_NAMED(call, fsync, NULL, 0, RK_CALLER, true);                                      \
        int result = call.is_replayed || call.is_unlogged ? (int)call.result : RK_REAL(name)(fd);  \
        rk_call_log(&call, result, NULL, 0);                                                       \
        return result;                                                                             \
    }

SYNC(fsync)
SYNC(fdatasync)

RK_EXPORTED int fcntl(int fd, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    bool asks = command == F_GETLK || command == F_OFD_GETLK;
    if (!asks && command != F_SETLK && command != F_SETLKW && command != F_OFD_SETLK &&
        command != F_OFD_SETLKW) {
        return RK_REAL(fcntl)(fd, command, argument);
    }
    RK_CALL(call, flock, NULL, command);
    int result = call.is_replayed ? (int)call.result : RK_REAL(fcntl)(fd, command, argument);
    rk_call_exchange(&call, result, argument, asks && result == 0 ? sizeof(struct flock) : 0);
    return result;
}

RK_ALIAS(fcntl64, fcntl);
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
