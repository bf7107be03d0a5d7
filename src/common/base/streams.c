#include "common/base/streams.h"

#include "common/base/newer_constants.h"
#include "common/base/scoped.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>

void rk_reserve_streams(void)
{
    int fd;
    do {
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    } while (fd >= 0 && fd <= STDERR_FILENO);
    rk_close(&fd);
}

void rk_raise_file_limit(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

void rk_close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0) {
        return;
    }
    // Linux before 5.9. Trying each possible number would take a million calls on some machines.
    DIR *folder = opendir("/proc/self/fd");
    if (!folder) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && fd >= first && fd != dirfd(folder)) {
            close(fd);
        }
    }
    closedir(folder);
}

bool rk_fd_is_ready(int fd, short events)
{
    return rk_fd_block_until_ready(fd, events, 0);
}

bool rk_fd_block_until_ready(int fd, short events, int timeout_ms)
{
    return poll(&(struct pollfd){fd, events}, 1, timeout_ms) > 0;
}
