#include "node/watch/sigkill.h"

#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/rank_interface/signal_set.h"

#include <stdlib.h>
#include <string.h>

// Its first thread may have ended before the others.
static int64_t read_memory_bytes(pid_t pid, const char *key)
{
    RkProcStat stat;
    return rk_proc_stat(pid, &stat)
               ? 1024 * rk_proc_status_number(rk_proc_live_thread(pid, &stat), key)
               : -1;
}

// Tests whether the rank that failed first is still stopped at its exit. If it is not, its launcher
// may have noticed, and be the one that killed the others.
static bool is_first_held(const RkWatchedJob *job, const RkReport *report)
{
    g_autoptr(GPtrArray) ranks = rk_watched_job_list_ranks(job);
    RK_FOREACH (const RkWatched, process, ranks) {
        if (process->rank == g_array_index(report->failures, RkFailure, 0).rank) {
            return read_memory_bytes(process->pid, "VmRSS") >= 0;
        }
    }
    return false;
}

void rk_sigkill_measure(const RkWatchedJob *job, RkReport *report)
{
    if (!is_first_held(job, report)) {
        return;
    }
    g_autoptr(GPtrArray) ranks = rk_watched_job_list_ranks(job);
    RK_FOREACH (const RkWatched, process, ranks) {
        RkRankMemory memory = {process->rank, read_memory_bytes(process->pid, "VmRSS"),
                               read_memory_bytes(process->pid, "VmHWM")};
        if (!process->has_ended && memory.resident_bytes >= 0 && memory.peak_bytes >= 0) {
            g_array_append_val(report->memory, memory);
        }
    }
}

// The kernel leaves SIGKILL among a dying process's pending signals.
static bool got_sigkill(pid_t pid)
{
    return rk_proc_status_mask(pid, "ShdPnd") & RK_SIGNAL_BIT(SIGKILL);
}

void rk_sigkill_explain(const RkWatchedJob *job, int64_t earlier_oom_kills, RkReport *report)
{
    RkFailure *first = &g_array_index(report->failures, RkFailure, 0);
    int64_t oom_kills = rk_count_oom_kills();
    if (oom_kills > earlier_oom_kills) {
        first->kind = RK_VERDICT_OUT_OF_MEMORY;
    } else {
        first->ending.is_not_oom = oom_kills >= 0;
    }
    if (!is_first_held(job, report)) {
        return;
    }
    RkFailure other = *first;
    uint32_t first_rank = first->rank;
    g_autoptr(GPtrArray) ranks = rk_watched_job_list_ranks(job);
    RK_FOREACH (const RkWatched, process, ranks) {
        if (process->rank != first_rank && !process->has_ended && got_sigkill(process->pid)) {
            other.rank = process->rank;
            g_array_append_val(report->failures, other);
        }
    }
}
