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
