#include "common/net/local_socket.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

static socklen_t make_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    g_strlcpy(address->sun_path + 1, name, sizeof address->sun_path - 1);
    return offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1);
}

static bool is_own_user(int fd, pid_t *peer)
{
    struct ucred credentials = {0};
    socklen_t size = sizeof credentials;
    bool is_known = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) == 0;
    *peer = credentials.pid;
    return is_known && credentials.uid == geteuid();
}

int rk_local_listen(const char *name, int type, GError **error)
{
    struct sockaddr_un address;
    socklen_t size = make_address(name, &address);
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0) {
        rk_fail_errno(error, "cannot open a local socket");
        rk_close(&fd);
    }
    return fd;
}

int rk_local_accept(int listener, pid_t *peer)
{
    int fd;
    while ((fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0 && !is_own_user(fd, peer)) {
        close(fd);
    }
    // The caller would be woken for the same connection again and again.
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        rk_shortage_end(RK_SHORTAGE_FILES);
    }
    return fd;
}

int rk_local_connect(const char *name, int type)
{
    struct sockaddr_un address;
    socklen_t size = make_address(name, &address);
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(fd, (struct sockaddr *)&address, size) != 0 || !is_own_user(fd, &(pid_t){0})) {
        rk_close(&fd);
    }
    return fd;
}

pid_t rk_local_peer(int fd)
{
    pid_t peer = 0;
    return is_own_user(fd, &peer) ? peer : 0;
}
