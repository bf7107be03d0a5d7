#include "rank/replay/system/opening.h"

#include "rank/replay/log_writer.h"
#include "rank/replay/system/stand_ins.h"

#include <stdarg.h>

int rk_open_replay(const RkCall *call, int folder, int flags)
{
    if (!call->is_replayed) {
        char absolute[PATH_MAX];
        rk_path_resolve(folder, call->text ? call->text : "", absolute);
        return rk_stand_in_open(absolute, flags, -1);
    }
    int fd = call->result < 0
                 ? -1
                 : rk_stand_in_open(rk_call_data_as_text(call), flags, (int)call->result);
    rk_descriptor_note_open(fd);
    rk_descriptor_note_name(fd, call->text);
    return fd;
}

// The data are the absolute path, if the file may be written.
int rk_open_log(const RkCall *call, int folder, int flags, int fd)
{
    if (call->is_recorded) {
        char absolute[PATH_MAX];
        bool is_written = fd >= 0 && call->text && (flags & O_ACCMODE) != O_RDONLY &&
                          (flags & O_TMPFILE) != O_TMPFILE;
        size_t size = is_written ? rk_path_resolve(folder, call->text, absolute) : 0;
        rk_call_log(call, fd, absolute, size);
        rk_descriptor_note_open(fd);
        rk_descriptor_note_name(fd, call->text);
    }
    return fd;
}

static void name_gpu(const char *path)
{
    if (path &&
        (strncmp(path, "/dev/nvidia", strlen("/dev/nvidia")) == 0 ||
         strncmp(path, "/dev/dri/", strlen("/dev/dri/")) == 0 || strcmp(path, "/dev/kfd") == 0)) {
        rk_call_refuse(path, RK_LIMIT_GPU, NULL);
    }
}

static int open_in(int folder, const char *path, int flags, mode_t mode, const void *caller)
{
    name_gpu(rk_text_if_readable(path));
    // Fortran opens every unit for reading too. A read from an added one is a divergence.
    bool may_be_added =
        rk_open_is_for_output(flags) || (flags & O_CREAT && rk_is_fortran_runtime(caller));
    RK_CALL_NAMED(call, open, path, RK_OPEN_MODE(flags), caller, may_be_added);
    if (rk_open_needs_stand_in(&call, flags)) {
        return rk_open_replay(&call, folder, flags);
    }
    return rk_open_log(&call, folder, flags,
                       folder == AT_FDCWD ? RK_REAL(open)(path, flags, mode)
                                          : RK_REAL(openat)(folder, path, flags, mode));
}

// The mode is there only if a file may be made.
#define TAKE_MODE(flags)                                                                           \
    ({                                                                                             \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        mode_t mode =                                                                              \
            (flags)&O_CREAT || ((flags)&O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;        \
        va_end(rest);                                                                              \
        mode;                                                                                      \
    })

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
RK_EXPORTED int open(const char *path, int flags, ...)
{
    return open_in(AT_FDCWD, path, flags, TAKE_MODE(flags), RK_CALLER);
}

RK_EXPORTED int openat(int folder, const char *path, int flags, ...)
{
    return open_in(folder, path, flags, TAKE_MODE(flags), RK_CALLER);
}

RK_EXPORTED int creat(const char *path, mode_t mode)
{
    return open_in(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode, RK_CALLER);
}

RK_ALIAS(open64, open);
RK_ALIAS(__open_2, open);
RK_ALIAS(__open64_2, open);
RK_ALIAS(openat64, openat);
RK_ALIAS(__openat_2, openat);
RK_ALIAS(__openat64_2, openat);
RK_ALIAS(creat64, creat);

RK_EXPORTED int shm_open(const char *name, int flags, mode_t mode)
{
    RK_CALL(call, open, name, RK_OPEN_MODE(flags));
    if (call.is_replayed) {
        return rk_open_replay(&call, AT_FDCWD, flags);
    }
    return rk_open_log(&call, AT_FDCWD, O_RDONLY, RK_REAL(shm_open)(name, flags, mode));
}

// The data are the absolute path, whose end is what the template has become.
static int make_temporary(char *template, int suffix_length, int flags, bool is_folder)
{
    RK_CALL_NAMED(call, mkstemp, NULL, strlen(template), NULL, false);
    const char *absolute = call.is_replayed ? rk_call_data_as_text(&call) : NULL;
    size_t length = strlen(template);
    if (call.is_replayed && (!absolute || strlen(absolute) < length)) {
        return -1;
    }
    if (call.is_replayed) {
        memcpy(template, absolute + strlen(absolute) - length, length);
        return is_folder ? 0 : rk_open_replay(&call, AT_FDCWD, flags | O_RDWR | O_EXCL);
    }
    int fd = is_folder ? -!RK_REAL(mkdtemp)(template)
                       : RK_REAL(mkostemps)(template, suffix_length, flags);
    if (call.is_recorded) {
        char made[PATH_MAX];
        rk_call_log(&call, fd, made, fd < 0 ? 0 : rk_path_resolve(AT_FDCWD, template, made));
        rk_descriptor_note_open(fd);
    }
    return fd;
}

RK_EXPORTED int mkstemp(char *template)
{
    return make_temporary(template, 0, 0, false);
}

RK_EXPORTED int mkostemp(char *template, int flags)
{
    return make_temporary(template, 0, flags, false);
}

RK_EXPORTED int mkstemps(char *template, int suffix_length)
{
    return make_temporary(template, suffix_length, 0, false);
}

RK_EXPORTED int mkostemps(char *template, int suffix_length, int flags)
{
    return make_temporary(template, suffix_length, flags, false);
}

RK_EXPORTED char *mkdtemp(char *template)
{
    return make_temporary(template, 0, 0, true) == 0 ? template : NULL;
}

RK_ALIAS(mkstemp64, mkstemp);
RK_ALIAS(mkostemp64, mkostemp);
RK_ALIAS(mkstemps64, mkstemps);
RK_ALIAS(mkostemps64, mkostemps);

// A real pipe would fill up in a replay, where nothing is read from it.
RK_EXPORTED int pipe2(int ends[2], int flags)
{
    RK_CALL(call, pipe, NULL, 0);
    int result = call.is_replayed ? (int)call.result : RK_REAL(pipe2)(ends, flags);
    rk_call_exchange(&call, result, ends, result < 0 ? 0 : 2 * sizeof *ends);
    for (int i = 0; i < 2 && result == 0 && (call.is_recorded || call.is_replayed); i++) {
        if (call.is_replayed) {
            ends[i] = rk_stand_in_open(NULL, i == 0 ? O_RDONLY : O_WRONLY, ends[i]);
        }
        rk_descriptor_note_open(ends[i]);
    }
    return result;
}

RK_EXPORTED int pipe(int ends[2])
{
    return pipe2(ends, 0);
}

RK_EXPORTED int close(int fd)
{
    rk_descriptor_note_close(fd);
    return RK_REAL(close)(fd);
}

RK_EXPORTED int dup2(int from, int to)
{
    if (from != to) {
        rk_descriptor_note_close(to);
    }
    return RK_REAL(dup2)(from, to);
}

RK_EXPORTED int dup3(int from, int to, int flags)
{
    if (from != to) {
        rk_descriptor_note_close(to);
    }
    return RK_REAL(dup3)(from, to, flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
