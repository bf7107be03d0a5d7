#include "common/base/streams.h"

#include "common/base/scoped.h"

#include <fcntl.h>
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

bool rk_fd_is_ready(int fd, short events)
{
    return rk_fd_block_until_ready(fd, events, 0);
}

bool rk_fd_block_until_ready(int fd, short events, int timeout_ms)
{
    return poll(&(struct pollfd){fd, events}, 1, timeout_ms) > 0;
}
