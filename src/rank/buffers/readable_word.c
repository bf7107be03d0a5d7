#include "rank/buffers/readable_word.h"

#include <errno.h>
#include <stdint.h>

// The kernel reads the mask before it refuses the operation -1.
bool rk_word_is_readable(const void *address)
{
    int saved_errno = errno;
    bool is_readable =
        syscall(SYS_rt_sigprocmask, -1L, address, NULL, sizeof(uint64_t)) == 0 || errno != EFAULT;
    errno = saved_errno;
    return is_readable;
}
