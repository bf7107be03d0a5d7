#include "agent/coroner.h"

#include "agent/gpu_dumps.h"
#include "agent/sigkill.h"
#include "base/text.h"

#define BRIEF_LIFE_US G_TIME_SPAN_SECOND

void rk_coroner_init(RkCoroner *coroner, RkInspector *inspector)
{
    int64_t oom_kills = rk_count_oom_kills();
    *coroner = (RkCoroner){inspector, .oom_kills = {oom_kills, oom_kills}};
}

void rk_coroner_clear(RkCoroner *coroner)
{
    rk_report_free(coroner->suspicion.report);
    g_free(coroner->suspicion.job);
}

void rk_coroner_tick(RkCoroner *coroner)
{
    coroner->oom_kills[0] = coroner->oom_kills[1];
    coroner->oom_kills[1] = rk_count_oom_kills();
}

static RkReport *report_failure(const RkWatchedJob *job, RkFailure failure)
{
    RkReport *report = rk_report_new();
    report->size = MAX(job->identity.size, failure.rank + 1);
    g_array_append_val(report->failures, failure);
    return report;
}

// Takes @ranks, which is NULL for all.
static void add_stacks(RkCoroner *coroner, const RkWatchedJob *job, RkRankSet *ranks,
                       RkReport *report)
{
    g_autoptr(RkStacksRequest) request = rk_stacks_request_new();
    request->ranks = ranks;
    request->timeout_us = RK_FAILURE_TIMEOUT_US;
    g_autoptr(GError) error = NULL;
    g_autoptr(RkReport) stacks = rk_inspect_stacks(coroner->inspector, job, request, &error);
    if (stacks) {
        rk_report_merge(report, stacks);
        report->launcher = stacks->launcher;
        report->size = MAX(report->size, stacks->size);
    } else {
        rk_labels_add_rank(report->notes, g_array_index(report->failures, RkFailure, 0).rank, NULL,
                           rk_text_intern_printf("no stacks: %s", error->message));
    }
}

static RkReport *record(RkCoroner *coroner, RkRankSet *ranks)
{
    const RkWatchedJob *job = coroner->inspector->dying->job;
    RkEnding *ending = &coroner->inspector->ending;
    // It goes into the ending, since a debugger that borrows the process is given that as well.
    if (!ending->failure.kind) {
        ending->failure = (RkFailure){coroner->inspector->dying->rank, rk_text_intern("exit"),
                                      .text = rk_text_intern("ended after a fault on its GPU")};
    }
    RkReport *report = report_failure(job, ending->failure);
    if (ending->has_sigkill) {
        rk_sigkill_measure(job, report);
    }
    add_stacks(coroner, job, ranks, report);
    if (ending->has_sigkill) {
        rk_sigkill_explain(job, coroner->oom_kills[0], report);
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
static bool is_stopped_by_script(const RkWatched *process, const RkEnding *ending)
{
    pid_t sender = ending->fault.tid ? ending->fault.signal.si_pid : process->term_sender;
    if (!is_beside_rank(process) || sender != process->root) {
        return false;
    }
    g_autoptr(RkProcessTree) tree = rk_process_tree_read_lineage(sender);
    RkProcess *script = rk_process_tree_find(tree, sender);
    return !script || rk_program_is_shell(rk_process_program(script)) || has_ended(sender);
}

static void suspect(RkCoroner *coroner, const RkWatched *process, bool needs_status)
{
    // What a script has left behind is not why it ended.
    if (has_ended(process->root)) {
        return;
    }
    // Scripts run short programs just for their status. Those are no reason to pause other ranks.
    bool was_brief = g_get_monotonic_time() - process->since_us < BRIEF_LIFE_US;
    rk_coroner_clear(coroner);
    coroner->suspicion = (RkSuspicion){
        record(coroner, was_brief ? rk_rank_set_new_single(process->rank) : NULL),
        g_strdup(process->job->id), process->root, coroner->inspector->ending.status, needs_status};
}

// The program may have ignored it, and be ending well. The report's stacks will tell of it.
static bool has_gpu_fault(const RkWatched *process)
{
    g_auto(RkGpuDumps) dumps = rk_gpu_dumps_find(process->pid);
    return dumps.dump != NULL;
}

RkReport *rk_coroner_examine(RkCoroner *coroner)
{
    const RkWatched *process = coroner->inspector->dying;
    RkEnding ending = coroner->inspector->ending;
    RkWatchedJob *job = process->job;
    if (!job->has_failed && !process->is_judged && has_gpu_fault(process)) {
        ending.kind = RK_ENDING_FAILED;
    }
    job->has_finished_rank |= ending.kind == RK_ENDING_WELL && process->ledger;
    if (job->has_failed || ending.kind == RK_ENDING_WELL) {
        // Exits and kills are what follows any failure. Only a fault is news.
        ending.failure.later = true;
        return ending.kind == RK_ENDING_FAILED && ending.fault.tid
                   ? report_failure(job, ending.failure)
                   : NULL;
    }
    bool is_kill = ending.kind != RK_ENDING_FAILED && ending.failure.signal;
    if (is_kill && is_stopped_by_script(process, &ending)) {
        return NULL;
    }
    // Once the ranks have finished, launchers and scripts clear away what else they ran.
    if (is_kill && job->has_finished_rank && is_beside_rank(process)) {
        suspect(coroner, process, true);
        return NULL;
    }
    bool is_explained = has_script_given_up(&coroner->suspicion, job);
    if (ending.kind == RK_ENDING_DOUBTFUL && !is_explained) {
        suspect(coroner, process, false);
        return NULL;
    }
    // Another rank's script may have given up for good, or merely have come to its end.
    if (ending.kind == RK_ENDING_DOUBTFUL && !ending.has_sigkill) {
        return NULL;
    }
    rk_roster_mark_failed(coroner->inspector->roster, job);
    coroner->has_reported = true;
    return is_explained && ending.kind != RK_ENDING_FAILED
               ? g_steal_pointer(&coroner->suspicion.report)
               : record(coroner, NULL);
}

RkReport *rk_coroner_examine_termination(RkCoroner *coroner, RkWatchedJob *job, RkFailure failure)
{
    job->has_failed = coroner->has_reported = true;
    RkReport *report = report_failure(job, failure);
    add_stacks(coroner, job, NULL, report);
    return report;
}

RkReport *rk_coroner_conclude(RkCoroner *coroner, int status)
{
    RkReport *report = coroner->suspicion.report;
    if (!report || coroner->has_reported || status != coroner->suspicion.status) {
        return NULL;
    }
    rk_labels_add_rank(report->notes, g_array_index(report->failures, RkFailure, 0).rank, NULL,
                       "a script ran this program, and is taken to have failed with it, since "
                       "their statuses are the same");
    return g_steal_pointer(&coroner->suspicion.report);
}
