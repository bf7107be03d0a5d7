#include "target/descriptor.h"

#include "base/scoped.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

mode_t rk_descriptor_type(pid_t pid, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
    // The type never changes, so a file server that hangs need not be asked.
    struct statx file;
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file) == 0
               ? file.stx_mode & S_IFMT
               : 0;
}

bool rk_descriptor_read_socket_option(pid_t pid, int fd, int option, void *value, size_t size)
{
    rk_autofd int process = (int)syscall(SYS_pidfd_open, pid, 0);
    rk_autofd int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
    return getsockopt(copy, SOL_SOCKET, option, value, &(socklen_t){size}) == 0;
}
