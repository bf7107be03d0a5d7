#include "node/watch/gpu_faults.h"

#include "common/base/scoped.h"
#include "common/rank_interface/gpu_folder.h"
#include "node/stacks/gpu_dumps.h"

// A handler for SIGABRT may print a backtrace first.
#define ABORT_PATIENCE_US (5 * G_TIME_SPAN_SECOND)

static bool has_dumps(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_str_has_suffix(name, RK_GPU_DUMP_SUFFIX)) {
            return true;
        }
    }
    return false;
}

static void end_if_faulted(RkWatched *process)
{
    if (process->aborted_us) {
        if (g_get_monotonic_time() - process->aborted_us > ABORT_PATIENCE_US) {
            kill(process->pid, SIGKILL);
        }
        return;
    }
    g_auto(RkGpuDumps) dumps = rk_gpu_dumps_find(process->pid);
    if (dumps.is_ours && dumps.dump) {
        process->aborted_us = g_get_monotonic_time();
        kill(process->pid, SIGABRT);
    }
}

void rk_gpu_faults_end_ranks(const RkProcessTable *table, const char *folder,
                             const RkWatched *spared)
{
    if (!has_dumps(folder)) {
        return;
    }
    RK_FOREACH (const RkWatchedJob, job, table->jobs) {
        RK_FOREACH (RkWatched, process, job->processes) {
            if (process != spared && !process->has_ended && !process->is_judged &&
                !process->is_handed_off) {
                end_if_faulted(process);
            }
        }
    }
}
