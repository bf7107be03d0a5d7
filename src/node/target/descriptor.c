#include "node/target/descriptor.h"

#include "common/base/scoped.h"
#include "node/target/proc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

// The device numbers of /dev/zero, /dev/random and /dev/urandom.
enum {
    MEMORY_MAJOR = 1,
    ZERO_MINOR = 5,
    RANDOM_MINOR = 8,
    URANDOM_MINOR = 9,
};

// What is asked for never changes, so a file server that hangs need not be waited for.
static struct statx describe(pid_t pid, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
    struct statx file = {0};
    statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file);
    return file;
}

mode_t rk_descriptor_type(pid_t pid, int fd)
{
    return describe(pid, fd).stx_mode & S_IFMT;
}

bool rk_descriptor_is_endless(pid_t pid, int fd)
{
    struct statx file = describe(pid, fd);
    uint32_t minor = file.stx_rdev_minor;
    return S_ISCHR(file.stx_mode) && file.stx_rdev_major == MEMORY_MAJOR &&
           (minor == ZERO_MINOR || minor == RANDOM_MINOR || minor == URANDOM_MINOR);
}

bool rk_descriptor_blocks(pid_t pid, int fd)
{
    static const char key[] = "\nflags:";
    g_autofree char *name = g_strdup_printf("fdinfo/%d", fd);
    g_autofree char *text = rk_proc_read(pid, name, NULL);
    const char *flags = text ? strstr(text, key) : NULL;
    return flags && !(strtol(flags + strlen(key), NULL, 8) & O_NONBLOCK);
}

bool rk_descriptor_read_socket_option(pid_t pid, int fd, int option, void *value, size_t size)
{
    rk_autofd int process = (int)syscall(SYS_pidfd_open, pid, 0);
    rk_autofd int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
    return getsockopt(copy, SOL_SOCKET, option, value, &(socklen_t){size}) == 0;
}
