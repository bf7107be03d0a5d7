#include "node/watch/first_failure.h"

#include "common/base/shortage.h"
#include "common/base/text.h"
#include "node/stacks/gpu_dumps.h"
#include "node/watch/sigkill.h"

#define BRIEF_LIFE_US G_TIME_SPAN_SECOND

void rk_first_failure_init(RkFirstFailure *first_failure, RkJobReader *job_reader)
{
    int64_t oom_kills = rk_count_oom_kills();
    *first_failure = (RkFirstFailure){job_reader, .oom_kills = {oom_kills, oom_kills}};
}

void rk_first_failure_clear(RkFirstFailure *first_failure)
{
    rk_report_free(first_failure->pending.report);
    g_free(first_failure->pending.job);
}

void rk_first_failure_tick(RkFirstFailure *first_failure)
{
    first_failure->oom_kills[0] = first_failure->oom_kills[1];
    first_failure->oom_kills[1] = rk_count_oom_kills();
}

static RkReport *report_failure(const RkWatchedJob *job, RkFailure failure)
{
    RkReport *report = rk_report_new();
    report->size = MAX(job->identity.size, failure.rank + 1);
    g_array_append_val(report->failures, failure);
    return report;
}

// Takes @ranks, which is NULL for all.
static void add_stacks(RkFirstFailure *first_failure, const RkWatchedJob *job, RkRankSet *ranks,
                       RkReport *report)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    request->ranks = ranks;
    request->timeout_us = RK_FAILURE_TIMEOUT_US;
    g_autoptr(GError) error = NULL;
    g_autoptr(RkReport) stacks =
        rk_job_reader_read_stacks(first_failure->job_reader, job, request, &error);
    if (stacks) {
        rk_report_merge(report, stacks);
        report->launcher = stacks->launcher;
        report->size = MAX(report->size, stacks->size);
    } else {
        rk_labels_add_rank(report->notes, g_array_index(report->failures, RkFailure, 0).rank, NULL,
                           rk_text_intern_printf("no stacks: %s", error->message));
    }
}

static RkReport *record(RkFirstFailure *first_failure, RkRankSet *ranks)
{
    const RkWatchedJob *job = first_failure->job_reader->dying->job;
    RkExitCause *cause = &first_failure->job_reader->exit_cause;
    // The failure is stored in the exit cause, since a debugger that takes the process over gets
    // that too.
    if (!cause->failure.kind) {
        cause->failure = (RkFailure){first_failure->job_reader->dying->rank, RK_VERDICT_EXIT,
                                     .ending.kind = RK_ENDING_AFTER_GPU_FAULT};
    }
    RkReport *report = report_failure(job, cause->failure);
    if (cause->has_sigkill) {
        rk_sigkill_measure(job, report);
    }
    add_stacks(first_failure, job, ranks, report);
    if (cause->has_sigkill) {
        rk_sigkill_explain(job, first_failure->oom_kills[0], report);
    }
    return report;
}

static bool has_ended(pid_t pid)
{
    RkProcStat stat;
    return !rk_proc_stat(pid, &stat) || stat.exiting;
}

static bool has_script_given_up(const RkPendingFailure *pending, const RkWatchedJob *job)
{
    return pending->report && !pending->needs_status && g_str_equal(pending->job, job->id) &&
           has_ended(pending->script);
}

static bool is_helper_process(const RkWatched *process)
{
    return !process->ledger && process->pid != process->root;
}

// A wrapper script stops a helper, such as a monitor, with `kill`, which is no failure. A kill by a
// wrapper that is no shell, such as `timeout`, is one.
static bool is_stopped_by_script(const RkWatched *process, const RkExitCause *cause)
{
    pid_t sender = cause->fault.tid ? cause->fault.signal.si_pid : process->term_sender;
    if (!is_helper_process(process) || sender != process->root) {
        return false;
    }
    g_autoptr(RkProcessTree) tree = rk_process_tree_read_lineage(sender);
    RkProcess *script = rk_process_tree_find(tree, sender);
    return !script || rk_program_is_shell(rk_process_program(script)) || has_ended(sender);
}

static void keep_pending(RkFirstFailure *first_failure, const RkWatched *process, bool needs_status)
{
    // A process that outlives its script cannot be the reason why the script ended.
    if (has_ended(process->root)) {
        return;
    }
    // Scripts run short programs just for their status. Those are no reason to pause other ranks.
    bool was_brief = g_get_monotonic_time() - process->since_us < BRIEF_LIFE_US;
    rk_first_failure_clear(first_failure);
    first_failure->pending = (RkPendingFailure){
        record(first_failure, was_brief ? rk_rank_set_new_single(process->rank) : NULL),
        g_strdup(process->job->id), process->root, first_failure->job_reader->exit_cause.status,
        needs_status};
}

// A GPU fault is a failure even if the program ignores it and exits with 0. The report's stacks
// describe the fault.
static bool has_gpu_fault(const RkWatched *process)
{
    g_auto(RkGpuDumps) dumps = rk_gpu_dumps_find(process->pid);
    return dumps.dump != NULL;
}

RkReport *rk_first_failure_examine(RkFirstFailure *first_failure)
{
    const RkWatched *process = first_failure->job_reader->dying;
    RkExitCause cause = first_failure->job_reader->exit_cause;
    RkWatchedJob *job = process->job;
    if (!job->has_failed && !process->is_judged && has_gpu_fault(process)) {
        cause.kind = RK_EXIT_CAUSE_FAILED;
    }
    job->has_finished_rank |= cause.kind == RK_EXIT_CAUSE_WELL && process->ledger;
    if (job->has_failed || cause.kind == RK_EXIT_CAUSE_WELL) {
        // Any failure is followed by exits and kills of other ranks. Only a further fault is
        // reported, and an exception, whose rank the front end may want held.
        cause.failure.later = true;
        return cause.kind == RK_EXIT_CAUSE_FAILED && (cause.fault.tid || cause.awaits_debugger)
                   ? report_failure(job, cause.failure)
                   : NULL;
    }
    bool is_kill = cause.kind != RK_EXIT_CAUSE_FAILED && cause.failure.signal;
    if (is_kill && is_stopped_by_script(process, &cause)) {
        return NULL;
    }
    // Once the ranks have finished, launchers and scripts clear away what else they ran.
    if (is_kill && job->has_finished_rank && is_helper_process(process)) {
        keep_pending(first_failure, process, true);
        return NULL;
    }
    bool is_explained = has_script_given_up(&first_failure->pending, job);
    if (cause.kind == RK_EXIT_CAUSE_IN_SCRIPT && !is_explained) {
        keep_pending(first_failure, process, false);
        return NULL;
    }
    // Another rank's script may have given up for good, or merely have come to its end.
    if (cause.kind == RK_EXIT_CAUSE_IN_SCRIPT && !cause.has_sigkill) {
        return NULL;
    }
    rk_process_table_mark_failed(first_failure->job_reader->process_table, job);
    first_failure->has_reported = true;
    return is_explained && cause.kind != RK_EXIT_CAUSE_FAILED
               ? g_steal_pointer(&first_failure->pending.report)
               : record(first_failure, NULL);
}

RkReport *rk_first_failure_examine_termination(RkFirstFailure *first_failure, RkWatchedJob *job,
                                               RkFailure failure)
{
    job->has_failed = first_failure->has_reported = true;
    RkReport *report = report_failure(job, failure);
    add_stacks(first_failure, job, NULL, report);
    return report;
}

RkReport *rk_first_failure_conclude(RkFirstFailure *first_failure, int status)
{
    RkReport *report = first_failure->pending.report;
    if (!report || first_failure->has_reported || status != first_failure->pending.status) {
        return NULL;
    }
    rk_labels_add_rank(report->notes, g_array_index(report->failures, RkFailure, 0).rank, NULL,
                       "a script ran this program, and is taken to have failed with it, since "
                       "their statuses are the same");
    return g_steal_pointer(&first_failure->pending.report);
}
