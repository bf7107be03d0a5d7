#include "node/watch/step_end.h"

#include "common/base/scoped.h"
#include "node/launchers/launch_end.h"

// Open MPI takes about two seconds to clear up after its ranks.
#define LAUNCHER_PATIENCE_US (10 * G_TIME_SPAN_SECOND)

struct RkStepEnd {
    RkTermination *termination; // The one under way, or NULL.
    pid_t launcher;             // 0 if it is not on this host, or has had its turn.
    uint64_t launcher_ticks;
    int64_t launcher_due_us;
};

static bool is_launched_by(const RkWatchedJob *job, pid_t launcher)
{
    return launcher && rk_watched_job_is_parallel(job) && job->launcher.pid == launcher;
}

static void add_processes(GArray *pids, const RkWatchedJob *job)
{
    RK_FOREACH (const RkWatched, process, job->processes) {
        if (process->ledger) {
            rk_ledger_reader_forbid_success(process->ledger);
        }
        // A rank's wrapper is ended with the step. The parent of a serial program is the user's
        // script, and is left alone.
        if (!process->has_ended) {
            g_array_append_vals(pids, job->identity.launcher ? &process->root : &process->pid, 1);
        }
    }
}

RkStepEnd *rk_step_end_begin(RkProcessTable *process_table, RkWatchedJob *job)
{
    pid_t launcher = rk_watched_job_is_parallel(job) ? job->launcher.pid : 0;
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    RK_FOREACH (RkWatchedJob, other, process_table->jobs) {
        if (other == job || is_launched_by(other, launcher)) {
            rk_process_table_mark_failed(process_table, other);
            add_processes(pids, other);
        }
    }
    RkStepEnd end = {rk_termination_begin(pids), launcher, rk_proc_start_ticks(launcher),
                     g_get_monotonic_time() + LAUNCHER_PATIENCE_US};
    return g_memdup2(&end, sizeof end);
}

// torchrun may restart its workers. The new ones are not deadlocked, so the launcher is then left
// alone.
static bool has_started_anew(const RkProcessTable *process_table, pid_t launcher)
{
    RK_FOREACH (const RkWatchedJob, job, process_table->jobs) {
        if (is_launched_by(job, launcher) && !job->has_failed) {
            return true;
        }
    }
    return false;
}

bool rk_step_end_poll(RkStepEnd *end, const RkProcessTable *process_table)
{
    if (end->termination && !rk_termination_poll(end->termination)) {
        return false;
    }
    g_clear_pointer(&end->termination, rk_termination_free);
    if (!end->launcher || rk_proc_start_ticks(end->launcher) != end->launcher_ticks ||
        has_started_anew(process_table, end->launcher)) {
        return true;
    }
    if (g_get_monotonic_time() >= end->launcher_due_us) {
        g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
        end->termination = rk_termination_begin(g_array_append_val(pids, end->launcher));
        end->launcher = 0;
    }
    return false;
}

void rk_step_end_free(RkStepEnd *end)
{
    g_clear_pointer(&end->termination, rk_termination_free);
    g_free(end);
}
