#include "rank/replay/system/transfers.h"

#include "rank/replay/divergence.h"
#include "rank/replay/kernel.h"
#include "rank/replay/system/stand_ins.h"

#include <sys/sendfile.h>

static size_t add_sizes(const struct iovec *pieces, int count)
{
    size_t size = 0;
    for (int i = 0; i < count && count <= IOV_MAX; i++) {
        size += pieces[i].iov_len;
    }
    return size;
}

void rk_read_refuse_in_thread(const RkCall *call, int fd)
{
    if (call->is_unlogged && rk_descriptor_is_logged(fd) && rk_replay_is_other_thread()) {
        rk_diverge_uncovered(call->name, RK_LIMIT_THREAD_CALL);
    }
}

ssize_t rk_read_exchange(const RkCall *call, int fd, ssize_t result, const struct iovec *pieces,
                         int count)
{
    rk_read_refuse_in_thread(call, fd);
    size_t size = rk_count_filled(result, (size_t)call->number);
    rk_call_require(call, call->size == size && result <= call->number);
    char *logged = call->is_replayed ? (char *)call->data : rk_call_reserve(call, size);
    for (size_t i = 0, done = 0; logged && i < (size_t)count && done < size; i++) {
        size_t part = pieces[i].iov_len < size - done ? pieces[i].iov_len : size - done;
        memcpy(call->is_replayed ? pieces[i].iov_base : logged + done,
               call->is_replayed ? logged + done : pieces[i].iov_base, part);
        done += part;
    }
    if (logged && call->is_recorded) {
        rk_call_commit(call, result, size);
    }
    if (call->is_replayed && call->id == RK_CALL_read && rk_descriptor_is_stand_in(fd)) {
        rk_kernel(SYS_lseek, fd, size, SEEK_CUR);
    }
    return result;
}

off_t rk_seek_exchange(const RkCall *call, int fd, off_t result)
{
    rk_call_log(call, result, NULL, 0);
    if (call->is_replayed && result >= 0) {
        rk_kernel(SYS_lseek, fd, result, SEEK_SET);
    }
    return result;
}

ssize_t rk_write(int fd, size_t size, RkRealWrite real, void *data)
{
    static int64_t n_writes; // To logged files. It tells which write has failed.
    if (fd <= STDERR_FILENO || !rk_descriptor_is_logged(fd) || rk_replay_is_guarded()) {
        return real(data);
    }
    RK_CALL_NAMED(call, write, NULL, n_writes, NULL, true);
    n_writes += !rk_replay_is_other_thread();
    ssize_t result = call.is_replayed ? call.result : real(data);
    // A rebuilt program may write less than the part that was written in the recording.
    result = result < 0 ? result : (ssize_t)rk_count_filled(result, size);
    if (result < 0 || (size_t)result != size) {
        rk_call_log(&call, result, NULL, 0);
    }
    return result;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
RK_EXPORTED ssize_t read(int fd, void *buffer, size_t size)
{
    RkFileName file = rk_descriptor_name(fd);
    RK_CALL(call, read, file.text, size);
    return rk_read_exchange(&call, fd,
                            call.is_replayed ? call.result : RK_REAL(read)(fd, buffer, size),
                            &(struct iovec){buffer, size}, 1);
}

RK_EXPORTED ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    RkFileName file = rk_descriptor_name_with(fd, "byte", offset);
    RK_CALL(call, pread, file.text, size);
    ssize_t result = call.is_replayed ? call.result : RK_REAL(pread)(fd, buffer, size, offset);
    return rk_read_exchange(&call, fd, result, &(struct iovec){buffer, size}, 1);
}

RK_EXPORTED ssize_t readv(int fd, const struct iovec *pieces, int count)
{
    RkFileName file = rk_descriptor_name(fd);
    RK_CALL(call, read, file.text, add_sizes(pieces, count));
    ssize_t result = call.is_replayed ? call.result : RK_REAL(readv)(fd, pieces, count);
    return rk_read_exchange(&call, fd, result, pieces, count);
}

RK_EXPORTED ssize_t preadv(int fd, const struct iovec *pieces, int count, off_t offset)
{
    RkFileName file = rk_descriptor_name_with(fd, "byte", offset);
    RK_CALL(call, pread, file.text, add_sizes(pieces, count));
    ssize_t result = call.is_replayed ? call.result : RK_REAL(preadv)(fd, pieces, count, offset);
    return rk_read_exchange(&call, fd, result, pieces, count);
}

RK_EXPORTED ssize_t preadv2(int fd, const struct iovec *pieces, int count, off_t offset, int flags)
{
    RkFileName file = rk_descriptor_name_with(fd, "byte", offset);
    RK_CALL(call, pread, file.text, add_sizes(pieces, count));
    ssize_t result =
        call.is_replayed ? call.result : RK_REAL(preadv2)(fd, pieces, count, offset, flags);
    return rk_read_exchange(&call, fd, result, pieces, count);
}

// The real forms of these end the program if the buffer is too small.
RK_EXPORTED ssize_t __read_chk(int fd, void *buffer, size_t size, size_t capacity);
RK_EXPORTED ssize_t __pread_chk(int fd, void *buffer, size_t size, off_t offset, size_t capacity);

ssize_t __read_chk(int fd, void *buffer, size_t size, size_t capacity)
{
    return size > capacity ? RK_REAL(__read_chk)(fd, buffer, size, capacity)
                           : read(fd, buffer, size);
}

ssize_t __pread_chk(int fd, void *buffer, size_t size, off_t offset, size_t capacity)
{
    return size > capacity ? RK_REAL(__pread_chk)(fd, buffer, size, offset, capacity)
                           : pread(fd, buffer, size, offset);
}

RK_EXPORTED off_t lseek(int fd, off_t offset, int whence)
{
    // Runtimes seek on their output or not by what that is, and in a replay it is a terminal.
    if (fd == STDOUT_FILENO || fd == STDERR_FILENO || rk_descriptor_is_added(fd)) {
        return RK_REAL(lseek)(fd, offset, whence);
    }
    RkFileName file = rk_descriptor_name_with(fd, "whence", whence);
    RK_CALL(call, lseek, file.text, offset);
    return rk_seek_exchange(&call, fd,
                            call.is_replayed ? call.result : RK_REAL(lseek)(fd, offset, whence));
}

typedef struct {
    int fd;
    const struct iovec *pieces;
    int count;
    off_t offset;
    bool has_offset, is_one_buffer;
} Write;

static ssize_t write_for_real(void *data)
{
    const Write *order = data;
    if (!order->is_one_buffer) {
        return order->has_offset
                   ? RK_REAL(pwritev)(order->fd, order->pieces, order->count, order->offset)
                   : RK_REAL(writev)(order->fd, order->pieces, order->count);
    }
    const struct iovec *piece = order->pieces;
    return order->has_offset
               ? RK_REAL(pwrite)(order->fd, piece->iov_base, piece->iov_len, order->offset)
               : RK_REAL(write)(order->fd, piece->iov_base, piece->iov_len);
}

static ssize_t carry_out(Write order)
{
    return rk_write(order.fd, add_sizes(order.pieces, order.count), write_for_real, &order);
}

RK_EXPORTED ssize_t write(int fd, const void *buffer, size_t size)
{
    return carry_out((Write){fd, &(struct iovec){(void *)buffer, size}, 1, .is_one_buffer = true});
}

RK_EXPORTED ssize_t pwrite(int fd, const void *buffer, size_t size, off_t offset)
{
    return carry_out((Write){fd, &(struct iovec){(void *)buffer, size}, 1, offset, true, true});
}

RK_EXPORTED ssize_t writev(int fd, const struct iovec *pieces, int count)
{
    return carry_out((Write){fd, pieces, count});
}

RK_EXPORTED ssize_t pwritev(int fd, const struct iovec *pieces, int count, off_t offset)
{
    return carry_out((Write){fd, pieces, count, offset, true});
}

RK_ALIAS(pread64, pread);
RK_ALIAS(__pread64_chk, __pread_chk);
RK_ALIAS(preadv64, preadv);
RK_ALIAS(preadv64v2, preadv2);
RK_ALIAS(lseek64, lseek);
RK_ALIAS(pwrite64, pwrite);
RK_ALIAS(pwritev64, pwritev);

// The data of these never enter the program, so a replay has only the result, and copies nothing.
RK_LOGGED(ssize_t, sendfile, sendfile, (int to, int from, off_t *offset, size_t size),
          (to, from, offset, size), NULL, size, offset, sizeof *offset)
RK_LOGGED(ssize_t, copy_file_range, sendfile,
          (int from, off64_t *offset, int to, off64_t *to_offset, size_t size, unsigned flags),
          (from, offset, to, to_offset, size, flags), NULL, size, offset, sizeof *offset)
RK_ALIAS(sendfile64, sendfile);
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
