/* sockets.c: the program's own sockets. In a replay each is a stand-in: what was received comes
 * from the log, and nothing is sent. */
#include "rank/replay/log_writer.h"
#include "rank/replay/system/opening.h"
#include "rank/replay/system/stand_ins.h"

#include <sys/socket.h>

// The call has filled @buffer, as far as it had room, and has put the whole size into @size.
static void exchange_sized(const RkCall *call, int result, void *buffer, socklen_t *size,
                           socklen_t capacity)
{
    size_t filled = result < 0 || !buffer || !size ? 0 : call->is_replayed ? call->size : *size;
    rk_call_exchange(call, result, buffer, filled < capacity ? filled : capacity);
    if (call->is_replayed && filled > 0) {
        *size = (socklen_t)filled;
    }
}

static int take_descriptor(const RkCall *call, int fd)
{
    fd = call->is_replayed && fd >= 0 ? rk_stand_in_open(NULL, O_RDWR, fd) : fd;
    if (call->is_recorded || call->is_replayed) {
        rk_descriptor_note_open(fd);
    }
    return fd;
}

// glibc's names of parameters are its own, and lists of them cannot be parenthesised again.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses)
RK_EXPORTED int socket(int domain, int type, int protocol)
{
    RK_CALL(call, socket, NULL, domain);
    int fd = call.is_replayed ? (int)call.result : RK_REAL(socket)(domain, type, protocol);
    rk_call_log(&call, fd, NULL, 0);
    if (call.is_recorded && fd >= 0) {
        rk_log_name_limit(RK_LIMIT_NETWORK, __func__);
    }
    return take_descriptor(&call, fd);
}

RK_EXPORTED int accept4(int fd, __SOCKADDR_ARG peer, socklen_t *size, int flags)
{
    RK_CALL(call, accept, NULL, 0);
    socklen_t capacity = size ? *size : 0;
    int result = call.is_replayed ? (int)call.result : RK_REAL(accept4)(fd, peer, size, flags);
    exchange_sized(&call, result, *(void **)&peer, size, capacity);
    return take_descriptor(&call, result);
}

RK_EXPORTED int accept(int fd, __SOCKADDR_ARG peer, socklen_t *size)
{
    return accept4(fd, peer, size, 0);
}

#define SIZED(name, parameters, arguments, buffer)                                                 \
    RK_EXPORTED int name parameters                                                                \
    {                                                                                              \
        RK_CALL(call, getsockopt, NULL, 0);                                                        \
        socklen_t capacity = rk_maybe_null(size) ? *size : 0;                                      \
        int result = call.is_replayed ? (int)call.result : RK_REAL(name) arguments;                \
        exchange_sized(&call, result, *(void **)&buffer, size, capacity);                          \
        return result;                                                                             \
    }

SIZED(getsockname, (int fd, __SOCKADDR_ARG own, socklen_t *size), (fd, own, size), own)
SIZED(getpeername, (int fd, __SOCKADDR_ARG peer, socklen_t *size), (fd, peer, size), peer)
SIZED(getsockopt, (int fd, int level, int name, void *value, socklen_t *size),
      (fd, level, name, value, size), value)

#define RESULT_ONLY(Type, name, id, parameters, arguments)                                         \
    RK_LOGGED(Type, name, id, parameters, arguments, NULL, 0, NULL, 0)

RESULT_ONLY(int, connect, connect, (int fd, __CONST_SOCKADDR_ARG peer, socklen_t size),
            (fd, peer, size))
RESULT_ONLY(int, bind, bind, (int fd, __CONST_SOCKADDR_ARG own, socklen_t size), (fd, own, size))
RESULT_ONLY(int, listen, listen, (int fd, int backlog), (fd, backlog))
RESULT_ONLY(int, shutdown, shutdown, (int fd, int how), (fd, how))
RESULT_ONLY(int, setsockopt, setsockopt,
            (int fd, int level, int name, const void *value, socklen_t size),
            (fd, level, name, value, size))
RESULT_ONLY(ssize_t, send, send, (int fd, const void *data, size_t size, int flags),
            (fd, data, size, flags))
RESULT_ONLY(ssize_t, sendto, send,
            (int fd, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG peer,
             socklen_t peer_size),
            (fd, data, size, flags, peer, peer_size))
RESULT_ONLY(ssize_t, sendmsg, send, (int fd, const struct msghdr *message, int flags),
            (fd, message, flags))
RK_LOGGED(ssize_t, recv, recv, (int fd, void *buffer, size_t size, int flags),
          (fd, buffer, size, flags), NULL, size, buffer, rk_count_filled(result, size))

RK_EXPORTED ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t capacity, int flags);

ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t capacity, int flags)
{
    return size > capacity ? RK_REAL(__recv_chk)(fd, buffer, size, capacity, flags)
                           : recv(fd, buffer, size, flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses)
