#include "node/runtimes/replayed.h"

#include "common/rank_interface/replay_log.h"
#include "node/runtimes/environment.h"

#include <string.h>

bool rk_process_is_replay(pid_t pid)
{
    g_autoptr(GBytes) bytes = rk_environment_read(pid);
    size_t size;
    const char *environment = g_bytes_get_data(bytes, &size);
    for (size_t at = 0; environment && at < size; at += strlen(environment + at) + 1) {
        if (g_str_has_prefix(environment + at, RK_REPLAY_VARIABLE "=")) {
            return true;
        }
    }
    return false;
}
