#include "node/runtimes/replayed.h"

#include "common/rank_interface/replay_log.h"
#include "node/target/proc.h"

#include <string.h>

bool rk_process_is_replay(pid_t pid)
{
    size_t size = 0;
    g_autofree char *environment = rk_proc_read(pid, "environ", &size);
    for (size_t at = 0; environment && at < size; at += strlen(environment + at) + 1) {
        if (g_str_has_prefix(environment + at, RK_REPLAY_VARIABLE "=")) {
            return true;
        }
    }
    return false;
}
