#include "preload/link.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int dial_agent(void)
{
    const char *name = getenv("RANKLE_AGENT");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = name ? strlen(name) : 0;
    if (length == 0 || length >= sizeof address.sun_path) {
        return -1;
    }
    memcpy(address.sun_path + 1, name, length);
    int agent = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (agent >= 0 && connect(agent, (struct sockaddr *)&address,
                              offsetof(struct sockaddr_un, sun_path) + 1 + length) != 0) {
        close(agent);
        return -1;
    }
    return agent;
}

void rk_link_share_ledger(int fd)
{
    int agent = dial_agent();
    if (agent < 0) {
        return;
    }
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){"L", 1},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    sendmsg(agent, &message, MSG_NOSIGNAL);
    close(agent);
}

void rk_link_announce_abort(void)
{
    int agent = dial_agent();
    if (agent < 0) {
        return;
    }
    char reply;
    if (send(agent, "A", 1, MSG_NOSIGNAL) == 1) {
        TEMP_FAILURE_RETRY(recv(agent, &reply, 1, 0));
    }
    close(agent);
}
