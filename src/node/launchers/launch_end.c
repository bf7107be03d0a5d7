#include "node/launchers/launch_end.h"

#include "common/base/scoped.h"
#include "common/base/task.h"
#include "node/launchers/process_tree.h"

#include <signal.h>

#define END_PATIENCE_US (3 * G_TIME_SPAN_SECOND)
#define END_POLL_US (10 * G_TIME_SPAN_MILLISECOND)

struct RkTermination {
    RkProcessTree *tree;
    GPtrArray *processes; // RkProcess, in that tree.
    int64_t deadline_us;
};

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

RkTermination *rk_termination_begin(const GArray *pids)
{
    RkTermination termination = {rk_process_tree_read(), g_ptr_array_new(),
                                 g_get_monotonic_time() + END_PATIENCE_US};
    RK_FOREACH_VALUE (const pid_t, pid, pids) {
        RkProcess *top = rk_process_tree_find(termination.tree, *pid);
        if (top) {
            g_ptr_array_extend_and_steal(termination.processes, rk_process_list_subtree(top));
        }
    }
    signal_all(termination.processes, SIGTERM);
    signal_all(termination.processes, SIGCONT);
    return g_memdup2(&termination, sizeof termination);
}

bool rk_termination_poll(RkTermination *termination)
{
    bool is_late = g_get_monotonic_time() >= termination->deadline_us;
    return !signal_all(termination->processes, is_late ? SIGKILL : 0) || is_late;
}

void rk_termination_free(RkTermination *termination)
{
    g_ptr_array_unref(termination->processes);
    rk_process_tree_free(termination->tree);
    g_free(termination);
}

void rk_launch_end(pid_t launch)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(RkTermination) termination = rk_termination_begin(g_array_append_val(pids, launch));
    while (!rk_termination_poll(termination)) {
        rk_sleep_until(g_get_monotonic_time() + END_POLL_US);
    }
}

void rk_launch_end_with_group(pid_t launch)
{
    rk_launch_end(launch);
    kill(-launch, SIGKILL);
}
