/* file_status.c: what a rank learns of files and descriptors without reading them. */
#include "rank/replay/kernel.h"
#include "rank/replay/system/call.h"
#include "rank/replay/system/stand_ins.h"
#include "rank/replay/system/transfers.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
RK_LOGGED(int, lstat, stat, (const char *path, struct stat *file), (path, file), path, 0, file,
          sizeof *file)
RK_LOGGED(int, fstatat, stat, (int folder, const char *path, struct stat *file, int flags),
          (folder, path, file, flags), path, 0, file, sizeof *file)

// Fortran looks for a file before it opens that, also one for added prints.
static bool may_be_added(RkSystemCall id, const void *caller)
{
    return id == RK_CALL_stat && rk_call_is_in_main() && rk_is_fortran_runtime(caller);
}

// An unlogged call of Fortran's is given the stand-in's path.
static const char *choose_path(const RkCall *call, const void *caller, char stand_in[PATH_MAX])
{
    if (!call->is_unlogged || !call->text || !may_be_added(call->id, caller)) {
        return call->text;
    }
    char absolute[PATH_MAX];
    rk_path_resolve(AT_FDCWD, call->text, absolute);
    rk_stand_in_locate(absolute, stand_in);
    return stand_in;
}

RK_EXPORTED int stat(const char *path, struct stat *file)
{
    char stand_in[PATH_MAX];
    RK_CALL_NAMED(call, stat, path, 0, RK_CALLER, may_be_added(RK_CALL_stat, RK_CALLER));
    int result = call.is_replayed ? (int)call.result
                                  : RK_REAL(stat)(choose_path(&call, RK_CALLER, stand_in), file);
    rk_call_exchange(&call, result, file, rk_size_if_done(result, sizeof *file));
    return result;
}

RK_EXPORTED int fstat(int fd, struct stat *file)
{
    if (rk_descriptor_is_added(fd)) {
        return RK_REAL(fstat)(fd, file);
    }
    RkFileName name = rk_descriptor_name(fd);
    RK_CALL(call, fstat, name.text, 0);
    if (!rk_descriptor_is_stand_in(fd)) {
        rk_read_refuse_in_thread(&call, fd);
    }
    int result = call.is_replayed ? (int)call.result : RK_REAL(fstat)(fd, file);
    rk_call_exchange(&call, result, file, rk_size_if_done(result, sizeof *file));
    return result;
}

RK_LOGGED(int, statx, statx,
          (int folder, const char *path, int flags, unsigned mask, struct statx *file),
          (folder, path, flags, mask, file), path, 0, file, sizeof *file)
RK_ALIAS(stat64, stat);
RK_ALIAS(lstat64, lstat);
RK_ALIAS(fstatat64, fstatat);
RK_ALIAS(fstat64, fstat);

// Programs that were built before glibc 2.33 call these, which a later one hides from a search.
static int stat_by_kernel(RkCall call, int folder, struct stat *file, int flags, const void *caller)
{
    if (call.id == RK_CALL_fstat && rk_descriptor_is_added(folder)) {
        return (int)rk_kernel(SYS_fstat, folder, file);
    }
    char stand_in[PATH_MAX];
    call = rk_call_begin(call, caller, may_be_added(call.id, caller));
    const char *path = call.id == RK_CALL_fstat ? "" : choose_path(&call, caller, stand_in);
    long result =
        call.is_replayed ? call.result : rk_kernel(SYS_newfstatat, folder, path, file, flags);
    if (result < 0) {
        errno = (int)-result;
        result = -1;
    }
    rk_call_exchange(&call, result, file, result < 0 ? 0 : sizeof *file);
    rk_call_end(&call);
    return (int)result;
}

#define OLD_STAT(name, id, parameters, folder, path, flags)                                        \
    RK_EXPORTED int name parameters;                                                               \
    int name parameters                                                                            \
    {                                                                                              \
        (void)version;                                                                             \
        return stat_by_kernel((RkCall){RK_CALL_##id, #id, (path)}, (folder), file, (flags),        \
                              RK_CALLER);                                                          \
    }                                                                                              \
    RK_ALIAS(name##64, name)

OLD_STAT(__xstat, stat, (int version, const char *path, struct stat *file), AT_FDCWD, path, 0);
OLD_STAT(__lxstat, stat, (int version, const char *path, struct stat *file), AT_FDCWD, path,
         AT_SYMLINK_NOFOLLOW);
OLD_STAT(__fxstat, fstat, (int version, int fd, struct stat *file), fd, NULL, AT_EMPTY_PATH);
OLD_STAT(__fxstatat, stat, (int version, int fd, const char *path, struct stat *file, int flags),
         fd, path, flags);

RK_LOGGED(int, statfs, statfs, (const char *path, struct statfs *disk), (path, disk), path, 0, disk,
          sizeof *disk)
RK_LOGGED(int, fstatfs, statfs, (int fd, struct statfs *disk), (fd, disk), NULL, 0, disk,
          sizeof *disk)
RK_LOGGED(int, statvfs, statfs, (const char *path, struct statvfs *disk), (path, disk), path, 1,
          disk, sizeof *disk)
RK_LOGGED(int, fstatvfs, statfs, (int fd, struct statvfs *disk), (fd, disk), NULL, 1, disk,
          sizeof *disk)
RK_ALIAS(statfs64, statfs);
RK_ALIAS(fstatfs64, fstatfs);
RK_ALIAS(statvfs64, statvfs);
RK_ALIAS(fstatvfs64, fstatvfs);

RK_LOGGED(int, access, access, (const char *path, int mode), (path, mode), path, mode, NULL, 0)
RK_LOGGED(int, euidaccess, access, (const char *path, int mode), (path, mode), path, mode, NULL, 0)
RK_LOGGED(int, faccessat, access, (int folder, const char *path, int mode, int flags),
          (folder, path, mode, flags), path, mode, NULL, 0)
RK_ALIAS(eaccess, euidaccess);

RK_LOGGED(ssize_t, readlink, readlink, (const char *path, char *target, size_t size),
          (path, target, size), path, size, target, rk_call_count_filled(&call, result, size))
RK_LOGGED(ssize_t, readlinkat, readlink, (int folder, const char *path, char *target, size_t size),
          (folder, path, target, size), path, size, target,
          rk_call_count_filled(&call, result, size))

#define ATTRIBUTE(name, Type, text)                                                                \
    RK_LOGGED(ssize_t, name##getxattr, getxattr,                                                   \
              (Type file, const char *key, void *value, size_t size), (file, key, value, size),    \
              text, size, value, rk_count_filled(result, size))                                    \
    RK_LOGGED(ssize_t, name##listxattr, listxattr, (Type file, char *keys, size_t size),           \
              (file, keys, size), text, size, keys, rk_count_filled(result, size))                 \
    RK_LOGGED(int, name##setxattr, setxattr,                                                       \
              (Type file, const char *key, const void *value, size_t size, int flags),             \
              (file, key, value, size, flags), text, size, NULL, 0)

ATTRIBUTE(, const char *, file)
ATTRIBUTE(l, const char *, file)
ATTRIBUTE(f, int, NULL)
RK_LOGGED(long, pathconf, pathconf, (const char *path, int name), (path, name), path, name, NULL, 0)
RK_LOGGED(long, fpathconf, pathconf, (int fd, int name), (fd, name), NULL, name, NULL, 0)
RK_LOGGED(mode_t, umask, umask, (mode_t mask), (mask), NULL, 0, NULL, 0)

// @buffer has room for @capacity bytes, or is NULL to have the text allocated.
static char *exchange_path(const RkCall *call, char *result, char *buffer, size_t capacity)
{
    if (!call->is_replayed) {
        rk_call_log(call, 0, result, result ? strlen(result) + 1 : 0);
        return result;
    }
    if (!rk_call_data_as_text(call) || (buffer && call->size > capacity)) {
        return NULL;
    }
    buffer = buffer ? buffer : malloc(call->size > capacity ? call->size : capacity);
    return buffer ? memcpy(buffer, call->data, call->size) : NULL;
}

RK_EXPORTED char *realpath(const char *path, char *buffer)
{
    RK_CALL(call, realpath, path, 0);
    return exchange_path(&call, call.is_replayed ? NULL : RK_REAL(realpath)(path, buffer), buffer,
                         PATH_MAX);
}

RK_EXPORTED char *canonicalize_file_name(const char *path)
{
    return realpath(path, NULL);
}

RK_EXPORTED char *getcwd(char *buffer, size_t size)
{
    RK_CALL(call, getcwd, NULL, size);
    return exchange_path(&call, call.is_replayed ? NULL : RK_REAL(getcwd)(buffer, size), buffer,
                         size);
}

RK_EXPORTED char *get_current_dir_name(void)
{
    RK_CALL(call, getcwd, NULL, 0);
    return exchange_path(&call, call.is_replayed ? NULL : RK_REAL(get_current_dir_name)(), NULL, 0);
}

// The versions of glibc differ in how they declare the parameter.
RK_EXPORTED char *make_temporary_name(char *buffer) __asm__("tmpnam");

char *make_temporary_name(char *buffer)
{
    static char own[L_tmpnam];
    RK_CALL_NAMED(call, tmpnam, NULL, 0, RK_CALLER, false);
    return exchange_path(&call, call.is_replayed ? NULL : RK_REAL(tmpnam)(buffer),
                         buffer ? buffer : own, L_tmpnam);
}

RK_EXPORTED char *ttyname(int fd)
{
    static char own[PATH_MAX];
    RK_CALL(call, ttyname, NULL, 0);
    return exchange_path(&call, call.is_replayed ? NULL : RK_REAL(ttyname)(fd), own, sizeof own);
}

RK_EXPORTED char *tempnam(const char *folder, const char *prefix)
{
    RK_CALL(call, tmpnam, prefix, 0);
    return exchange_path(&call, call.is_replayed ? NULL : RK_REAL(tempnam)(folder, prefix), NULL,
                         0);
}

RK_EXPORTED char *mktemp(char *template)
{
    size_t size = strlen(template) + 1;
    RK_CALL(call, tmpnam, NULL, size);
    return exchange_path(&call, call.is_replayed ? NULL : RK_REAL(mktemp)(template), template,
                         size);
}

RK_EXPORTED char *__realpath_chk(const char *path, char *buffer, size_t capacity);
RK_EXPORTED char *__getcwd_chk(char *buffer, size_t size, size_t capacity);
RK_EXPORTED ssize_t __readlink_chk(const char *path, char *target, size_t size, size_t capacity);

char *__realpath_chk(const char *path, char *buffer, size_t capacity)
{
    return capacity < PATH_MAX ? RK_REAL(__realpath_chk)(path, buffer, capacity)
                               : realpath(path, buffer);
}

char *__getcwd_chk(char *buffer, size_t size, size_t capacity)
{
    return size > capacity ? RK_REAL(__getcwd_chk)(buffer, size, capacity) : getcwd(buffer, size);
}

ssize_t __readlink_chk(const char *path, char *target, size_t size, size_t capacity)
{
    return size > capacity ? RK_REAL(__readlink_chk)(path, target, size, capacity)
                           : readlink(path, target, size);
}

// The replay follows where it can, since the loader may be given a relative path.
static int exchange_folder(const RkCall *call, int result)
{
    char folder[PATH_MAX] = "";
    if (call->is_recorded) {
        rk_kernel(SYS_getcwd, folder, sizeof folder);
        rk_call_log(call, result, folder, strlen(folder) + 1);
    } else if (call->is_replayed && rk_call_data_as_text(call)) {
        rk_stand_in_set_folder(call->data);
        rk_kernel(SYS_chdir, call->data);
    }
    return result;
}

RK_EXPORTED int chdir(const char *path)
{
    RK_CALL(call, chdir, path, 0);
    return exchange_folder(&call, call.is_replayed ? (int)call.result : RK_REAL(chdir)(path));
}

RK_EXPORTED int fchdir(int fd)
{
    RK_CALL(call, chdir, NULL, 0);
    return exchange_folder(&call, call.is_replayed ? (int)call.result : RK_REAL(fchdir)(fd));
}

RK_EXPORTED int isatty(int fd)
{
    if (rk_descriptor_is_added(fd)) {
        return RK_REAL(isatty)(fd);
    }
    RK_CALL(call, isatty, NULL, 0);
    int result = call.is_replayed ? (int)call.result : RK_REAL(isatty)(fd);
    rk_call_log(&call, result, NULL, 0);
    return result;
}

RK_EXPORTED int ioctl(int fd, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (request != FIONREAD && request != TIOCGWINSZ) {
        return RK_REAL(ioctl)(fd, request, argument);
    }
    RK_CALL(call, ioctl, NULL, request);
    int result = call.is_replayed ? (int)call.result : RK_REAL(ioctl)(fd, request, argument);
    size_t size = request == FIONREAD ? sizeof(int) : sizeof(struct winsize);
    rk_call_exchange(&call, result, argument, result < 0 ? 0 : size);
    return result;
}

static int exchange_events(const RkCall *call, int result, struct pollfd *fds, nfds_t count)
{
    size_t size = result < 0 ? 0 : count * sizeof *fds;
    const struct pollfd *recorded = call->data;
    rk_call_require(call, call->size == size);
    for (nfds_t i = 0; call->is_replayed && i < size / sizeof *fds; i++) {
        fds[i].revents = recorded[i].revents;
    }
    rk_call_log(call, result, fds, size);
    return result;
}

RK_EXPORTED int poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    RK_CALL(call, poll, NULL, count);
    int result = call.is_replayed ? (int)call.result : RK_REAL(poll)(fds, count, timeout_ms);
    return exchange_events(&call, result, fds, count);
}

RK_EXPORTED int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                      const sigset_t *mask)
{
    RK_CALL(call, poll, NULL, count);
    int result = call.is_replayed ? (int)call.result : RK_REAL(ppoll)(fds, count, timeout, mask);
    return exchange_events(&call, result, fds, count);
}

RK_EXPORTED int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t capacity);

int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t capacity)
{
    return count > capacity / sizeof *fds ? RK_REAL(__poll_chk)(fds, count, timeout_ms, capacity)
                                          : poll(fds, count, timeout_ms);
}

RK_EXPORTED int select(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                       struct timeval *timeout)
{
    RK_CALL(call, select, NULL, 0);
    int result = call.is_replayed
                     ? (int)call.result
                     : RK_REAL(select)(count, readable, writable, exceptional, timeout);
    fd_set *sets[] = {readable, writable, exceptional}, copies[3] = {0};
    size_t size = rk_count_filled((count + CHAR_BIT - 1) / CHAR_BIT, sizeof(fd_set));
    for (size_t i = 0; i < 3 && call.is_recorded; i++) {
        if (sets[i]) {
            memcpy(&copies[i], sets[i], size);
        }
    }
    rk_call_exchange(&call, result, copies, sizeof copies);
    for (size_t i = 0; i < 3 && call.is_replayed; i++) {
        if (sets[i]) {
            memcpy(sets[i], &copies[i], size);
        }
    }
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
