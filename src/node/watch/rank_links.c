#include "node/watch/rank_links.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/net/local_socket.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

struct RkRankLinks {
    int listener;
    int poller; // Over the listener, and the connections whose message has yet to come.
};

// An event holds a connection in its low half, and the peer in its high half.
static bool poll_for(const RkRankLinks *links, int fd, pid_t peer)
{
    struct epoll_event event = {EPOLLIN, {.u64 = (uint64_t)peer << 32 | (uint32_t)fd}};
    return epoll_ctl(links->poller, EPOLL_CTL_ADD, fd, &event) == 0;
}

RkRankLinks *rk_rank_links_new(const char *address, GError **error)
{
    g_autoptr(RkRankLinks) links = g_new(RkRankLinks, 1);
    *links = (RkRankLinks){-1, epoll_create1(EPOLL_CLOEXEC)};
    links->listener = rk_local_listen(address, SOCK_SEQPACKET, error);
    bool ok = links->listener >= 0 && (poll_for(links, links->listener, 0) ||
                                       rk_fail_errno(error, "cannot listen for ranks"));
    return ok ? g_steal_pointer(&links) : NULL;
}

void rk_rank_links_free(RkRankLinks *links)
{
    rk_close(&links->listener);
    rk_close(&links->poller);
    g_free(links);
}

int rk_rank_links_fd(const RkRankLinks *links)
{
    return links->poller;
}

// A control message with room for one descriptor.
typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} Rights;

static bool receive(RkLinkCall *call)
{
    Rights rights = {0};
    struct msghdr envelope = {
        .msg_iov = &(struct iovec){&call->message, sizeof call->message},
        .msg_iovlen = 1,
        .msg_control = &rights,
        .msg_controllen = sizeof rights,
    };
    ssize_t size = recvmsg(call->connection, &envelope, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size > 0 && rights.header.cmsg_type == SCM_RIGHTS &&
        rights.header.cmsg_len >= CMSG_LEN(sizeof(int))) {
        memcpy(&call->passed, CMSG_DATA(&rights.header), sizeof call->passed);
    }
    return size == sizeof call->message;
}

bool rk_rank_links_next(RkRankLinks *links, RkLinkCall *call)
{
    struct epoll_event event;
    while (epoll_wait(links->poller, &event, 1, 0) > 0) {
        *call = (RkLinkCall){
            .pid = (pid_t)(event.data.u64 >> 32), .connection = (int)event.data.u64, .passed = -1};
        if (call->connection == links->listener) {
            pid_t peer;
            int fd = rk_local_accept(links->listener, &peer);
            if (fd < 0 || !poll_for(links, fd, peer)) {
                rk_close(&fd);
                return false;
            }
        } else if (receive(call)) {
            return true;
        } else {
            rk_link_call_clear(call);
        }
    }
    return false;
}

void rk_link_call_accept(const RkLinkCall *call)
{
    send(call->connection, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void rk_link_call_reply(const RkLinkCall *call, RkLinkKind kind)
{
    send(call->connection, &(char){(char)kind}, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void rk_link_call_pass(const RkLinkCall *call, int fd)
{
    Rights rights = {.header = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
    struct msghdr envelope = {
        .msg_iov = &(struct iovec){&(char){0}, 1},
        .msg_iovlen = 1,
        .msg_control = &rights,
        .msg_controllen = sizeof rights,
    };
    sendmsg(call->connection, &envelope, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void rk_link_call_tell_place(const RkLinkCall *call, uint32_t rank, uint32_t size)
{
    RkLinkPlace place = {RK_LINK_PLACE, .rank = rank, .size = size};
    send(call->connection, &place, sizeof place, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void rk_link_call_reassure(const RkLinkCall *call)
{
    rk_link_call_reply(call, RK_LINK_WAIT);
}

int rk_link_call_hold(RkRankLinks *links, RkLinkCall *call)
{
    int connection = call->connection;
    epoll_ctl(links->poller, EPOLL_CTL_DEL, connection, NULL);
    call->connection = -1;
    return connection;
}

void rk_link_call_clear(RkLinkCall *call)
{
    rk_close(&call->connection);
    rk_close(&call->passed);
}
