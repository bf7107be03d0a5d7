#include "rank/replay/system/streams.h"

#include "rank/preload/loaded_objects.h"
#include "rank/replay/kernel.h"
#include "rank/replay/log_writer.h"
#include "rank/replay/system/opening.h"
#include "rank/replay/system/stand_ins.h"
#include "rank/replay/system/transfers.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

// The last but two of a table's functions, which have kept their places since glibc 2.1.
typedef struct {
    ssize_t (*read)(FILE *stream, void *buffer, ssize_t size);
    ssize_t (*write)(FILE *stream, const void *buffer, ssize_t size);
    off_t (*seek)(FILE *stream, off_t offset, int whence);
    int (*close)(FILE *stream);
    int (*stat)(FILE *stream, void *status);
} KernelFunctions;

enum {
    FIRST_KERNEL_FUNCTION = 14,
    NO_READS = 4, // Among a stream's flags.
    MODE_BYTES = 64,
};

static KernelFunctions real;

static ssize_t read_stream(FILE *stream, void *buffer, ssize_t size)
{
    if (!rk_descriptor_is_logged(stream->_fileno)) {
        return real.read(stream, buffer, size);
    }
    RkFileName file = rk_descriptor_name(stream->_fileno);
    RK_CALL_NAMED(call, read, file.text, size, NULL, false);
    return rk_read_exchange(&call, stream->_fileno,
                            call.is_replayed ? call.result : real.read(stream, buffer, size),
                            &(struct iovec){buffer, size}, 1);
}

typedef struct {
    FILE *stream;
    struct iovec piece;
    bool was_real;
} StreamWrite;

static ssize_t write_for_real(void *data)
{
    StreamWrite *order = data;
    order->was_real = true;
    return real.write(order->stream, order->piece.iov_base, (ssize_t)order->piece.iov_len);
}

static ssize_t write_stream(FILE *stream, const void *buffer, ssize_t size)
{
    StreamWrite order = {stream, {(void *)buffer, size}};
    ssize_t result = rk_write(stream->_fileno, size, write_for_real, &order);
    // The real function does this to the stream.
    if (!order.was_real) {
        stream->_offset += stream->_offset >= 0 ? result : 0;
        stream->_flags |= result < size ? _IO_ERR_SEEN : 0;
    }
    return result;
}

static off_t seek_stream(FILE *stream, off_t offset, int whence)
{
    RkFileName file = rk_descriptor_name_with(stream->_fileno, "whence", whence);
    RK_CALL_NAMED(call, lseek, file.text, offset, NULL, !rk_descriptor_is_logged(stream->_fileno));
    call.is_recorded &= rk_descriptor_is_logged(stream->_fileno);
    return rk_seek_exchange(&call, stream->_fileno,
                            call.is_replayed ? call.result : real.seek(stream, offset, whence));
}

static int close_stream(FILE *stream)
{
    rk_descriptor_note_close(stream->_fileno);
    return real.close(stream);
}

// A stream asks this for the size of its buffer, and for the end of a regular file. For output the
// first must not be logged, since an added print would move it. The second then becomes a seek.
static int stat_stream(FILE *stream, void *status)
{
    struct stat *file = status;
    bool is_logged = rk_descriptor_is_logged(stream->_fileno);
    if (!is_logged || stream->_flags & NO_READS) {
        int result = real.stat(stream, status);
        if (is_logged && result == 0 && S_ISREG(file->st_mode)) {
            file->st_mode &= ~S_IFMT;
        }
        return result;
    }
    RK_CALL_NAMED(call, fstat, NULL, 0, NULL, false);
    int result = call.is_replayed ? (int)call.result : real.stat(stream, status);
    rk_call_exchange(&call, result, file, result < 0 ? 0 : sizeof *file);
    return result;
}

static bool is_read_only(const RkObject *object, void *address)
{
    const ElfW(Phdr) *segment = rk_object_find_segment(object, PT_LOAD, (uintptr_t)address);
    return segment && (!(segment->p_flags & PF_W) ||
                       rk_object_find_segment(object, PT_GNU_RELRO, (uintptr_t)address));
}

static bool replace_functions(void **table, bool with_close)
{
    KernelFunctions *functions = table ? (KernelFunctions *)(table + FIRST_KERNEL_FUNCTION) : NULL;
    if (!functions || functions->read != real.read) {
        return functions && functions->read == read_stream;
    }
    uintptr_t page = (uintptr_t)functions & -(uintptr_t)getpagesize();
    size_t size = (uintptr_t)(functions + 1) - page;
    if (rk_kernel(SYS_mprotect, page, size, PROT_READ | PROT_WRITE) < 0) {
        return false;
    }
    functions->read = read_stream;
    functions->write = write_stream;
    functions->seek = seek_stream;
    functions->close = with_close ? close_stream : functions->close;
    functions->stat = stat_stream;
    // The last page of the protected part is shared with data, and was never protected.
    uintptr_t last_byte = ((uintptr_t)(functions + 1) - 1) | ((uintptr_t)getpagesize() - 1);
    if (rk_objects_visit(is_read_only, (void *)last_byte)) {
        rk_kernel(SYS_mprotect, page, size, PROT_READ);
    }
    return true;
}

void rk_streams_prepare(void)
{
    void **narrow = dlsym(RTLD_DEFAULT, "_IO_file_jumps");
    void **wide = dlsym(RTLD_DEFAULT, "_IO_wfile_jumps");
    if (narrow && narrow[FIRST_KERNEL_FUNCTION] == dlsym(RTLD_DEFAULT, "_IO_file_read")) {
        memcpy(&real, narrow + FIRST_KERNEL_FUNCTION, sizeof real);
    }
    if (!real.read || !replace_functions(narrow, true) || !replace_functions(wide, true)) {
        rk_call_refuse("fread", RK_LIMIT_CALL, NULL);
    }
}

static int parse_mode(const char *mode)
{
    int flags = *mode == 'r' ? 0 : *mode == 'w' ? O_CREAT | O_TRUNC : O_CREAT | O_APPEND;
    return flags | (memchr(mode, '+', strcspn(mode, ",")) ? O_RDWR
                    : *mode == 'r'                        ? O_RDONLY
                                                          : O_WRONLY);
}

// With 'm' a stream would map its file, and read it unseen.
static const char *drop_mapping(const char *mode, char copy[MODE_BYTES])
{
    const char *letter = memchr(mode, 'm', strcspn(mode, ","));
    if (!letter || strlen(mode) >= MODE_BYTES) {
        return mode;
    }
    stpcpy(mempcpy(copy, mode, letter - mode), letter + 1);
    return copy;
}

// Unlike a seek by the program, fdopen()'s own to the end of a file is not logged.
static FILE *open_stream_on(int fd, const char *mode)
{
    return fd < 0 ? NULL : RK_REAL(fdopen)(fd, mode);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
RK_EXPORTED FILE *fopen(const char *path, const char *mode)
{
    int flags = parse_mode(mode);
    char copy[MODE_BYTES];
    RK_CALL_NAMED(call, open, path, RK_OPEN_MODE(flags), RK_CALLER, rk_open_is_for_output(flags));
    mode = drop_mapping(mode, copy);
    if (rk_open_needs_stand_in(&call, flags)) {
        return open_stream_on(rk_open_replay(&call, AT_FDCWD, flags), mode);
    }
    FILE *stream = RK_REAL(fopen)(path, mode);
    rk_open_log(&call, AT_FDCWD, flags, stream ? fileno(stream) : -1);
    return stream;
}

// The stream is opened on /dev/null, which any replay may read, and then given the stand-in.
static FILE *reopen_on(int fd, int flags, FILE *stream)
{
    enum {
        NO_WRITES = 8,
        IS_APPENDING = 0x1000
    };
    stream = RK_REAL(freopen)(fd < 0 ? "" : "/dev/null", "r", stream);
    if (stream) {
        rk_kernel(SYS_dup3, fd, stream->_fileno, 0);
        stream->_flags &= (flags & O_ACCMODE) == O_RDONLY ? ~0 : ~NO_WRITES;
        stream->_flags |= ((flags & O_ACCMODE) == O_WRONLY ? NO_READS : 0) |
                          (flags & O_APPEND ? IS_APPENDING : 0);
    }
    rk_descriptor_note_close(fd);
    rk_kernel(SYS_close, fd);
    return stream;
}

RK_EXPORTED FILE *freopen(const char *path, const char *mode, FILE *stream)
{
    int flags = parse_mode(mode);
    char copy[MODE_BYTES];
    RK_CALL_NAMED(call, open, path, RK_OPEN_MODE(flags), RK_CALLER, rk_open_is_for_output(flags));
    if (!rk_open_needs_stand_in(&call, flags)) {
        stream = RK_REAL(freopen)(path, drop_mapping(mode, copy), stream);
        rk_open_log(&call, AT_FDCWD, flags, stream ? fileno(stream) : -1);
        return stream;
    }
    if (!path) {
        return call.result < 0 ? NULL : stream;
    }
    stream = reopen_on(rk_open_replay(&call, AT_FDCWD, flags | O_EXCL), flags, stream);
    if (stream && call.is_replayed) {
        rk_descriptor_note_open(stream->_fileno);
        rk_descriptor_note_name(stream->_fileno, path);
    }
    return stream;
}

RK_EXPORTED FILE *fdopen(int fd, const char *mode)
{
    char copy[MODE_BYTES];
    bool is_programs = !rk_replay_is_guarded();
    rk_replay_enter();
    FILE *stream = RK_REAL(fdopen)(fd, drop_mapping(mode, copy));
    rk_replay_leave();
    rk_descriptor_note_open(stream && is_programs && fd > STDERR_FILENO ? fd : -1);
    return stream;
}

RK_EXPORTED FILE *tmpfile(void)
{
    RK_CALL(call, open, NULL, O_RDWR);
    if (call.is_replayed) {
        return open_stream_on(rk_open_replay(&call, AT_FDCWD, O_RDWR), "w+");
    }
    FILE *stream = RK_REAL(tmpfile)();
    rk_open_log(&call, AT_FDCWD, O_RDWR, stream ? fileno(stream) : -1);
    return stream;
}

RK_ALIAS(fopen64, fopen);
RK_ALIAS(freopen64, freopen);
RK_ALIAS(tmpfile64, tmpfile);

// A replay starts no child. What the child wrote is in the log, as any input.
RK_EXPORTED FILE *popen(const char *command, const char *mode)
{
    int flags = *mode == 'r' ? O_RDONLY : O_WRONLY;
    RK_CALL(call, popen, command, flags);
    if (call.is_replayed) {
        return open_stream_on(rk_open_replay(&call, AT_FDCWD, flags), *mode == 'r' ? "r" : "w");
    }
    FILE *stream = RK_REAL(popen)(command, mode);
    if (stream && call.is_recorded) {
        rk_log_name_limit(RK_LIMIT_CHILD, __func__);
        replace_functions(*(void ***)(stream + 1), false);
    }
    rk_open_log(&call, AT_FDCWD, O_RDONLY, stream ? fileno(stream) : -1);
    return stream;
}

RK_EXPORTED int pclose(FILE *stream)
{
    RK_CALL(call, pclose, NULL, 0);
    rk_descriptor_note_close(fileno(stream));
    int result = RK_REAL(pclose)(stream);
    rk_call_log(&call, result, NULL, 0);
    return call.is_replayed ? (int)call.result : result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
