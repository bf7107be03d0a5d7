#include "node/watch/exit_cause.h"

#include "common/base/text.h"
#include "node/stacks/signal_failure.h"
#include "node/stacks/stack_overflow.h"

#include <sys/wait.h>

bool rk_exit_cause_note_signal(RkWatched *process, const RkTraceEvent *event)
{
    if (rk_signal_is_own_fault(&event->signal, process->pid)) {
        rk_fault_log_add(&process->faults, &(RkFault){event->tid, event->signal, event->registers});
    } else if (event->signal.si_signo == SIGTERM && !event->is_fatal) {
        process->term_sender = event->signal.si_pid;
    }
    return event->is_fatal;
}

static RkExitCause judge_fault(const RkWatched *process, const RkFault *fault,
                               RkModuleCache *modules)
{
    RkExitCause cause = {RK_EXIT_CAUSE_FAILED,
                         rk_failure_from_signal(process->rank, &fault->signal), fault->tid, *fault};
    g_autoptr(RkSnapshot) snapshot = rk_snapshot_prepare(process->pid);
    rk_failure_explain_overflow(&cause.failure, fault, modules, snapshot);
    return cause;
}

RkFailure rk_failure_from_termination(int number, pid_t sender)
{
    g_autofree char *name = sender > 0 ? rk_proc_read_line(sender, "comm") : NULL;
    return (RkFailure){
        .kind = RK_VERDICT_TERMINATED,
        .signal = rk_signal_name(number),
        .ending = {RK_ENDING_SIGNALLED, .sender = MAX(sender, 0), rk_text_intern(name)},
    };
}

// Tests whether @sender is a launcher or scheduler. An ancestor of the rank counts unless it is a
// wrapper, such as the user's shell. A scheduler may no longer be an ancestor, if it has ended the
// launcher first.
static bool signals_whole_jobs(pid_t sender, pid_t rank)
{
    g_autoptr(RkProcessTree) senders = rk_process_tree_read_lineage(sender);
    g_autoptr(RkProcessTree) ranks = rk_process_tree_read_lineage(rank);
    RkProcess *process = sender != rank ? rk_process_tree_find(senders, sender) : NULL;
    return process && (rk_process_is_launcher(process) ||
                       (rk_process_tree_find(ranks, sender) && !rk_process_is_wrapper(process)));
}

// A process's failure is its rank's if the launcher started it directly, or if it has called
// MPI_Init.
static bool represents_rank(const RkWatched *process)
{
    return process->pid == process->root || process->ledger;
}

static bool is_stopped_by_starter(const RkWatched *process, pid_t sender)
{
    RkProcStat stat;
    return process->job->family && process->pid != process->job->launcher_pid &&
           (sender == process->job->launcher_pid ||
            (rk_proc_stat(process->pid, &stat) && sender == stat.parent));
}

static RkExitCause judge_kill(const RkWatched *process, int number, pid_t sender)
{
    // Not failures: a reader such as `head` has closed the pipe, or the user has pressed Ctrl-C.
    if (number == SIGPIPE || number == SIGINT) {
        return (RkExitCause){RK_EXIT_CAUSE_WELL};
    }
    // Nor is it one when a Python program stops the ranks that it has started, as a Pool does.
    if (is_stopped_by_starter(process, sender)) {
        return (RkExitCause){RK_EXIT_CAUSE_WELL};
    }
    RkExitCause cause = {RK_EXIT_CAUSE_JOB_KILLED, rk_failure_from_termination(number, sender)};
    cause.failure.rank = process->rank;
    cause.status = 128 + number;
    if (!process->job->identity.launcher || !signals_whole_jobs(sender, process->pid)) {
        if (sender == process->pid) {
            cause.failure.ending = (RkEnding){RK_ENDING_SIGNALLED};
        }
        cause.kind = represents_rank(process) ? RK_EXIT_CAUSE_KILLED : RK_EXIT_CAUSE_IN_SCRIPT;
        cause.failure.kind = RK_VERDICT_KILLED;
        cause.has_sigkill = number == SIGKILL;
    }
    return cause;
}

static RkExitCause judge_exit(const RkWatched *process, pid_t tid, int status)
{
    g_autoptr(RkRankLedger) ledger =
        process->ledger ? rk_ledger_reader_copy(process->ledger, RK_COPY_IF_STILL) : NULL;
    bool leaves_others = ledger && ledger->size > 1 && ledger->phase == RK_PHASE_RUNNING;
    if (!leaves_others && status == 0) {
        return (RkExitCause){RK_EXIT_CAUSE_WELL};
    }
    if (process->term_sender) {
        return judge_kill(process, SIGTERM, process->term_sender);
    }
    RkEndingKind kind = leaves_others                                   ? RK_ENDING_EARLY_EXIT
                        : ledger && ledger->phase == RK_PHASE_FINALIZED ? RK_ENDING_LATE_EXIT
                                                                        : RK_ENDING_EXIT;
    RkFailure failure = {process->rank, RK_VERDICT_EXIT, .ending = {kind, .status = status}};
    return (RkExitCause){represents_rank(process) ? RK_EXIT_CAUSE_FAILED : RK_EXIT_CAUSE_IN_SCRIPT,
                         failure, tid, .status = status};
}

// For a process that an untraced thread has ended, without calling us back.
static RkExitCause judge_untraced(const RkWatched *process, const RkTraceEvent *event)
{
    siginfo_t signal = {.si_signo = WTERMSIG(event->status), .si_code = SI_USER};
    signal.si_pid = process->pid;
    RkExitCause cause = WIFSIGNALED(event->status)
                            ? judge_kill(process, signal.si_signo, 0)
                            : judge_exit(process, 0, WEXITSTATUS(event->status));
    if (rk_signal_is_own_fault(&signal, process->pid)) {
        cause = (RkExitCause){RK_EXIT_CAUSE_FAILED, rk_failure_from_signal(process->rank, &signal)};
    } else if (event->lacks_status && cause.kind != RK_EXIT_CAUSE_WELL) {
        // The status is lost, but MPI was not finalised. An exit or a catchable signal would have
        // called the agent back.
        cause.failure.kind = RK_VERDICT_KILLED;
        cause.failure.ending = (RkEnding){RK_ENDING_VANISHED};
    }
    cause.is_unseen = cause.kind == RK_EXIT_CAUSE_FAILED || cause.kind == RK_EXIT_CAUSE_IN_SCRIPT;
    cause.failure.ending.is_unseen = cause.is_unseen;
    return cause;
}

RkExitCause rk_exit_cause_judge(const RkWatched *process, const RkTraceEvent *event,
                                RkModuleCache *modules)
{
    const RkFault *fault =
        rk_fault_log_find_active(&process->faults, modules, process->pid, event->tid);
    if (fault) {
        return judge_fault(process, fault, modules);
    }
    if (event->kind == RK_TRACE_SIGNAL) {
        const siginfo_t *signal = &event->signal;
        bool has_sender = signal->si_code == SI_USER || signal->si_code == SI_QUEUE ||
                          signal->si_code == SI_TKILL;
        RkExitCause cause = judge_kill(process, signal->si_signo, has_sender ? signal->si_pid : 0);
        cause.fault = (RkFault){event->tid, *signal, event->registers};
        return cause;
    }
    if (event->may_be_untraced) {
        return judge_untraced(process, event);
    }
    return WIFSIGNALED(event->status) ? judge_kill(process, WTERMSIG(event->status), 0)
                                      : judge_exit(process, event->tid, WEXITSTATUS(event->status));
}

typedef struct {
    const RkWatched *process;
    RkModuleCache *modules;
    RkExitCause *cause;
} FaultSearch;

static void find_active_fault(size_t index G_GNUC_UNUSED, const GArray *stopped G_GNUC_UNUSED,
                              void *data)
{
    const FaultSearch *search = data;
    const RkFault *fault = rk_fault_log_find_active(&search->process->faults, search->modules,
                                                    search->process->pid, search->cause->tid);
    if (fault) {
        *search->cause = judge_fault(search->process, fault, search->modules);
    }
}

// Libraries such as PETSc exit, or call MPI_Abort, from their handler for faults.
static RkExitCause prefer_fault(const RkWatched *process, RkExitCause cause, RkTracer *tracer,
                                RkModuleCache *modules)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_array_append_vals(pids, &process->pid, !rk_fault_log_is_empty(&process->faults));
    rk_tracer_hold(tracer, pids, G_TIME_SPAN_SECOND, find_active_fault,
                   &(FaultSearch){process, modules, &cause});
    return cause;
}

RkExitCause rk_exit_cause_judge_abort(const RkWatched *process, pid_t tid, RkTracer *tracer,
                                      RkModuleCache *modules)
{
    g_autoptr(RkRankLedger) ledger = rk_ledger_reader_copy(process->ledger, RK_COPY_IF_STILL);
    RkFailure failure = {process->rank, RK_VERDICT_MPI_ABORT,
                         .ending = {RK_ENDING_MPI_ABORT, .status = ledger->abort_code}};
    RkExitCause cause = {RK_EXIT_CAUSE_FAILED, failure, tid};
    return prefer_fault(process, cause, tracer, modules);
}

RkExitCause rk_exit_cause_judge_leave(const RkWatched *process, pid_t tid, int status,
                                      RkTracer *tracer, RkModuleCache *modules)
{
    RkExitCause cause = judge_exit(process, tid, status);
    cause.tid = tid;
    return prefer_fault(process, cause, tracer, modules);
}
