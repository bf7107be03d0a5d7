#include "launchers/launch_end.h"

#include "base/scoped.h"
#include "launchers/process_tree.h"

#include <signal.h>

#define END_PATIENCE_US (3 * G_TIME_SPAN_SECOND)
#define END_POLL_US (10 * G_TIME_SPAN_MILLISECOND)

// Sends the signal @number, which may be 0, to those that are still the same live process.
static bool signal_all(const GPtrArray *processes, int number)
{
    bool any = false;
    RK_FOREACH (const RkProcess, process, processes) {
        RkProcStat now;
        if (rk_proc_stat(process->pid, &now) && now.start_ticks == process->stat.start_ticks &&
            (now.state != 'Z' || now.n_threads > 1)) {
            any |= kill(process->pid, number) == 0;
        }
    }
    return any;
}

void rk_launch_end(pid_t launch)
{
    g_autoptr(RkProcessTree) tree = rk_process_tree_read();
    RkProcess *top = rk_process_tree_find(tree, launch);
    g_autoptr(GPtrArray) processes = top ? rk_process_list_subtree(top) : g_ptr_array_new();
    signal_all(processes, SIGTERM);
    signal_all(processes, SIGCONT);
    int64_t deadline_us = g_get_monotonic_time() + END_PATIENCE_US;
    while (signal_all(processes, 0) && g_get_monotonic_time() < deadline_us) {
        g_usleep(END_POLL_US);
    }
    signal_all(processes, SIGKILL);
}

void rk_launch_end_with_group(pid_t launch)
{
    rk_launch_end(launch);
    kill(-launch, SIGKILL);
}
