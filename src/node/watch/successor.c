#include "node/watch/successor.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

RkSuccessorSearch rk_successor_search_after(const RkWatched *process)
{
    return (RkSuccessorSearch){rk_text_intern(process->job->id), g_get_monotonic_time(),
                               rk_watched_job_is_parallel(process->job), process->root,
                               process->ledger != NULL};
}

RkSuccessorSearch rk_successor_search_after_remote(const char *id)
{
    return (RkSuccessorSearch){rk_text_intern(id), g_get_monotonic_time(), .is_parallel = true};
}

// A serial program after a parallel one, such as a copy of its log, does not do its work.
static bool succeeds(const RkSuccessorSearch *search, const RkWatched *process)
{
    if (g_str_equal(process->job->id, search->job)) {
        return process->since_us > search->failed_us && process->root == search->root &&
               (process->ledger || !search->had_mpi);
    }
    return process->job->since_us > search->failed_us &&
           (rk_watched_job_is_parallel(process->job) || process->ledger ||
            !(search->is_parallel || search->had_mpi));
}

void rk_successor_search_update(RkSuccessorSearch *search, const RkProcessTable *process_table)
{
    if (!search->job || search->is_found) {
        return;
    }
    RK_FOREACH (const RkWatchedJob, job, process_table->jobs) {
        RK_FOREACH (const RkWatched, process, job->processes) {
            search->is_found |= succeeds(search, process);
        }
    }
}
