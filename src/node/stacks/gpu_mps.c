#include "node/stacks/gpu_mps.h"

#include "common/base/scoped.h"
#include "common/rank_interface/gpu_folder.h"
#include "node/launchers/launcher.h"
#include "node/target/proc.h"

// A program may have chosen a daemon since its start, which its environment here does not show.
static bool has_server(void)
{
    g_autoptr(GArray) pids = rk_proc_list_processes();
    RK_FOREACH_VALUE (const pid_t, pid, pids) {
        g_autofree char *name = rk_proc_read_line(*pid, "comm");
        if (g_strcmp0(name, "nvidia-cuda-mps") == 0) { // The kernel keeps 15 characters.
            return true;
        }
    }
    return false;
}

bool rk_gpu_may_use_mps(pid_t pid, GBytes *environment)
{
    const char *folder = rk_environment_get(environment, RK_MPS_VARIABLE);
    folder = folder && *folder ? folder : RK_MPS_DEFAULT_FOLDER;
    g_autofree char *socket = g_strdup_printf("/proc/%d/%s/%s/" RK_MPS_SOCKET, pid,
                                              *folder == '/' ? "root" : "cwd", folder);
    return g_file_test(socket, G_FILE_TEST_EXISTS) || has_server();
}
