#include "agent/recovery.h"

#include "base/scoped.h"
#include "base/text.h"

RkRecovery rk_recovery_after(const RkWatched *process)
{
    return (RkRecovery){rk_text_intern(process->job->id), g_get_monotonic_time(),
                        rk_watched_job_is_parallel(process->job), process->root,
                        process->ledger != NULL};
}

RkRecovery rk_recovery_after_remote(const char *id)
{
    return (RkRecovery){rk_text_intern(id), g_get_monotonic_time(), .is_parallel = true};
}

// A serial program after a parallel one, such as a copy of its log, does not do its work.
static bool succeeds(const RkRecovery *recovery, const RkWatched *process)
{
    if (g_str_equal(process->job->id, recovery->job)) {
        return process->since_us > recovery->failed_us && process->root == recovery->root &&
               (process->ledger || !recovery->had_mpi);
    }
    return process->job->since_us > recovery->failed_us &&
           (rk_watched_job_is_parallel(process->job) || process->ledger ||
            !(recovery->is_parallel || recovery->had_mpi));
}

void rk_recovery_update(RkRecovery *recovery, const RkRoster *roster)
{
    if (!recovery->job || recovery->has_successor) {
        return;
    }
    RK_FOREACH (const RkWatchedJob, job, roster->jobs) {
        RK_FOREACH (const RkWatched, process, job->processes) {
            recovery->has_successor |= succeeds(recovery, process);
        }
    }
}
