#include "node/watch/first_failure.h"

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
    rk_report_free(first_failure->suspicion.report);
    g_free(first_failure->suspicion.job);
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
    RkExitCause *ending = &first_failure->job_reader->ending;
    // It goes into the ending, since a debugger that borrows the process is given that as well.
    if (!ending->failure.kind) {
        ending->failure =
            (RkFailure){first_failure->job_reader->dying->rank, rk_text_intern("exit"),
                        .text = rk_text_intern("ended after a fault on its GPU")};
    }
    RkReport *report = report_failure(job, ending->failure);
    if (ending->has_sigkill) {
        rk_sigkill_measure(job, report);
    }
    add_stacks(first_failure, job, ranks, report);
    if (ending->has_sigkill) {
        rk_sigkill_explain(job, first_failure->oom_kills[0], report);
    }
    return report;
}

static bool has_ended(pid_t pid)
{
    RkProcStat stat;
    return !rk_proc_stat(pid, &stat) || stat.exiting;
}

static bool has_script_given_up(const RkSuspicion *suspicion, const RkWatchedJob *job)
{
    return suspicion->report && !suspicion->needs_status && g_str_equal(suspicion->job, job->id) &&
           has_ended(suspicion->script);
}

static bool is_beside_rank(const RkWatched *process)
{
    return !process->ledger && process->pid != process->root;
}

// A wrapper script stops a helper, such as a monitor, with `kill`. `timeout` is no script.
static bool is_stopped_by_script(const RkWatched *process, const RkExitCause *ending)
{
    pid_t sender = ending->fault.tid ? ending->fault.signal.si_pid : process->term_sender;
    if (!is_beside_rank(process) || sender != process->root) {
        return false;
    }
    g_autoptr(RkProcessTree) tree = rk_process_tree_read_lineage(sender);
    RkProcess *script = rk_process_tree_find(tree, sender);
    return !script || rk_program_is_shell(rk_process_program(script)) || has_ended(sender);
}

static void suspect(RkFirstFailure *first_failure, const RkWatched *process, bool needs_status)
{
    // What a script has left behind is not why it ended.
    if (has_ended(process->root)) {
        return;
    }
    // Scripts run short programs just for their status. Those are no reason to pause other ranks.
    bool was_brief = g_get_monotonic_time() - process->since_us < BRIEF_LIFE_US;
    rk_first_failure_clear(first_failure);
    first_failure->suspicion = (RkSuspicion){
        record(first_failure, was_brief ? rk_rank_set_new_single(process->rank) : NULL),
        g_strdup(process->job->id), process->root, first_failure->job_reader->ending.status,
        needs_status};
}

// The program may have ignored it, and be ending well. The report's stacks will tell of it.
static bool has_gpu_fault(const RkWatched *process)
{
    g_auto(RkGpuDumps) dumps = rk_gpu_dumps_find(process->pid);
    return dumps.dump != NULL;
}

RkReport *rk_first_failure_examine(RkFirstFailure *first_failure)
{
    const RkWatched *process = first_failure->job_reader->dying;
    RkExitCause ending = first_failure->job_reader->ending;
    RkWatchedJob *job = process->job;
    if (!job->has_failed && !process->is_judged && has_gpu_fault(process)) {
        ending.kind = RK_EXIT_CAUSE_FAILED;
    }
    job->has_finished_rank |= ending.kind == RK_EXIT_CAUSE_WELL && process->ledger;
    if (job->has_failed || ending.kind == RK_EXIT_CAUSE_WELL) {
        // Exits and kills are what follows any failure. Only a fault is news.
        ending.failure.later = true;
        return ending.kind == RK_EXIT_CAUSE_FAILED && ending.fault.tid
                   ? report_failure(job, ending.failure)
                   : NULL;
    }
    bool is_kill = ending.kind != RK_EXIT_CAUSE_FAILED && ending.failure.signal;
    if (is_kill && is_stopped_by_script(process, &ending)) {
        return NULL;
    }
    // Once the ranks have finished, launchers and scripts clear away what else they ran.
    if (is_kill && job->has_finished_rank && is_beside_rank(process)) {
        suspect(first_failure, process, true);
        return NULL;
    }
    bool is_explained = has_script_given_up(&first_failure->suspicion, job);
    if (ending.kind == RK_EXIT_CAUSE_DOUBTFUL && !is_explained) {
        suspect(first_failure, process, false);
        return NULL;
    }
    // Another rank's script may have given up for good, or merely have come to its end.
    if (ending.kind == RK_EXIT_CAUSE_DOUBTFUL && !ending.has_sigkill) {
        return NULL;
    }
    rk_process_table_mark_failed(first_failure->job_reader->process_table, job);
    first_failure->has_reported = true;
    return is_explained && ending.kind != RK_EXIT_CAUSE_FAILED
               ? g_steal_pointer(&first_failure->suspicion.report)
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
    RkReport *report = first_failure->suspicion.report;
    if (!report || first_failure->has_reported || status != first_failure->suspicion.status) {
        return NULL;
    }
    rk_labels_add_rank(report->notes, g_array_index(report->failures, RkFailure, 0).rank, NULL,
                       "a script ran this program, and is taken to have failed with it, since "
                       "their statuses are the same");
    return g_steal_pointer(&first_failure->suspicion.report);
}
