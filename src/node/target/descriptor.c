#include "node/target/descriptor.h"

#include "common/base/newer_constants.h"
#include "common/base/scoped.h"
#include "node/target/proc.h"

#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/xattr.h>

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
    statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file);
    return file;
}

mode_t rk_descriptor_type(pid_t pid, int fd)
{
    return describe(pid, fd).stx_mode & S_IFMT;
}

uint64_t rk_descriptor_identify(pid_t pid, int fd)
{
    struct statx file = describe(pid, fd);
    uint64_t device = (uint64_t)file.stx_dev_major << 20 | file.stx_dev_minor;
    // All masters of pseudo-terminals have the inode of /dev/ptmx.
    g_autofree char *info = S_ISCHR(file.stx_mode) ? rk_descriptor_read_info(pid, fd) : NULL;
    uint64_t terminal = rk_proc_status_field(info, "tty-index", 10);
    return (file.stx_ino ^ device << 32 ^ terminal << 16) << 1 | 1;
}

bool rk_descriptor_is_terminal(pid_t pid, int fd)
{
    struct statx file = describe(pid, fd);
    uint32_t major = file.stx_rdev_major;
    return S_ISCHR(file.stx_mode) &&
           (major == TTY_MAJOR || major == TTYAUX_MAJOR || major == UNIX98_PTY_SLAVE_MAJOR);
}

bool rk_descriptor_is_endless(pid_t pid, int fd)
{
    struct statx file = describe(pid, fd);
    uint32_t minor = file.stx_rdev_minor;
    return S_ISCHR(file.stx_mode) && file.stx_rdev_major == MEMORY_MAJOR &&
           (minor == ZERO_MINOR || minor == RANDOM_MINOR || minor == URANDOM_MINOR);
}

char *rk_descriptor_read_info(pid_t pid, int fd)
{
    g_autofree char *name = g_strdup_printf("fdinfo/%d", fd);
    return rk_proc_read(pid, name, NULL);
}

bool rk_descriptor_blocks(pid_t pid, int fd)
{
    g_autofree char *info = rk_descriptor_read_info(pid, fd);
    return info && !(rk_proc_status_field(info, "flags", 8) & O_NONBLOCK);
}

// The kernel's names of protocols are such as "TCPv6" and "UNIX-STREAM".
static bool has_protocol(pid_t pid, int fd, const char *prefix)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
    char name[64] = {0};
    return rk_descriptor_type(pid, fd) == S_IFSOCK &&
           getxattr(path, "system.sockprotoname", name, sizeof name - 1) > 0 &&
           g_str_has_prefix(name, prefix);
}

bool rk_descriptor_is_unix_socket(pid_t pid, int fd)
{
    return has_protocol(pid, fd, "UNIX");
}

bool rk_descriptor_is_tcp_socket(pid_t pid, int fd)
{
    return has_protocol(pid, fd, "TCP");
}

// In the kernel's table a socket has its type, its state (here "connected") and its inode in a row.
static bool is_listed_as_unix_stream(pid_t pid, int fd)
{
    g_autofree char *table = rk_proc_read(pid, "net/unix", NULL);
    g_autofree char *row =
        g_strdup_printf(" 0001 03 +%llu\\b", (unsigned long long)describe(pid, fd).stx_ino);
    return table && g_regex_match_simple(row, table, G_REGEX_RAW, 0);
}

bool rk_descriptor_is_stream_socket(pid_t pid, int fd)
{
    int type;
    if (rk_descriptor_read_socket_option(pid, fd, SO_TYPE, &type, sizeof type)) {
        return type == SOCK_STREAM;
    }
    return rk_descriptor_is_tcp_socket(pid, fd) ||
           (rk_descriptor_is_unix_socket(pid, fd) && is_listed_as_unix_stream(pid, fd));
}

static int duplicate(pid_t pid, int fd)
{
    rk_autofd int process = (int)syscall(SYS_pidfd_open, pid, 0);
    return (int)syscall(SYS_pidfd_getfd, process, fd, 0);
}

bool rk_descriptor_has_room(pid_t pid, int fd)
{
    rk_autofd int copy = duplicate(pid, fd);
    struct pollfd file = {copy, POLLOUT};
    return poll(&file, 1, 0) > 0 && file.revents & POLLOUT;
}

int rk_descriptor_count_unread(pid_t pid, int fd)
{
    rk_autofd int copy = duplicate(pid, fd);
    int count = 0;
    return ioctl(copy, FIONREAD, &count) == 0 ? count : 0;
}

bool rk_descriptor_read_socket_option(pid_t pid, int fd, int option, void *value, size_t size)
{
    rk_autofd int copy = duplicate(pid, fd);
    return getsockopt(copy, SOL_SOCKET, option, value, &(socklen_t){size}) == 0;
}
