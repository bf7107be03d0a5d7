#include "node/target/yama.h"

#include "common/rank_interface/link.h"
#include "node/target/memory.h"

#include <errno.h>
#include <unistd.h>

bool rk_yama_is_present(void)
{
    return access(RK_LINK_YAMA_FOLDER, F_OK) == 0;
}

// Reading a process's memory takes the same permission as tracing it, and the kernel checks the
// permission before the address.
bool rk_may_trace(pid_t pid)
{
    return rk_memory_read_once(pid, 0, &(char){0}, 1) || errno == EFAULT;
}
