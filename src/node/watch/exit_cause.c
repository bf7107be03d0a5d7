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
    RkExitCause ending = {RK_EXIT_CAUSE_FAILED,
                          rk_failure_from_signal(process->rank, &fault->signal), fault->tid,
                          *fault};
    g_autoptr(RkSnapshot) snapshot = rk_snapshot_prepare(process->pid);
    rk_failure_explain_overflow(&ending.failure, fault, modules, snapshot);
    return ending;
}

static char *describe_sender(pid_t sender)
{
    g_autofree char *name = sender > 0 ? rk_proc_read_line(sender, "comm") : NULL;
    return name         ? g_strdup_printf(" from %s (process %d)", name, sender)
           : sender > 0 ? g_strdup_printf(" from process %d", sender)
                        : g_strdup("");
}

RkFailure rk_failure_from_termination(int number, pid_t sender)
{
    g_autofree char *from = describe_sender(sender);
    return (RkFailure){
        .kind = rk_text_intern("terminated"),
        .signal = rk_signal_name(number),
        .text = rk_text_intern_printf("got %s%s", rk_signal_name(number), from),
    };
}

// Tests whether @sender signals whole jobs. A user's shell may be above the rank too, but does not.
// A scheduler may no longer be above it, having ended the launcher first.
static bool is_job_ender(pid_t sender, pid_t rank)
{
    g_autoptr(RkProcessTree) senders = rk_process_tree_read_lineage(sender);
    g_autoptr(RkProcessTree) ranks = rk_process_tree_read_lineage(rank);
    RkProcess *process = sender != rank ? rk_process_tree_find(senders, sender) : NULL;
    return process && (rk_process_is_launcher(process) ||
                       (rk_process_tree_find(ranks, sender) && !rk_process_is_wrapper(process)));
}

// A process that nothing else waits for speaks for its rank. So does one that has joined MPI.
static bool speaks_for_rank(const RkWatched *process)
{
    return process->pid == process->root || process->ledger;
}

static RkExitCause judge_kill(const RkWatched *process, int number, pid_t sender)
{
    // A reader that has had enough, or the user's Ctrl-C.
    if (number == SIGPIPE || number == SIGINT) {
        return (RkExitCause){RK_EXIT_CAUSE_WELL};
    }
    RkExitCause ending = {RK_EXIT_CAUSE_SWEPT, rk_failure_from_termination(number, sender)};
    ending.failure.rank = process->rank;
    ending.status = 128 + number;
    if (!process->job->identity.launcher || !is_job_ender(sender, process->pid)) {
        g_autofree char *from = describe_sender(sender == process->pid ? 0 : sender);
        ending.kind = speaks_for_rank(process) ? RK_EXIT_CAUSE_KILLED : RK_EXIT_CAUSE_DOUBTFUL;
        ending.failure.kind = rk_text_intern("killed");
        ending.failure.text =
            rk_text_intern_printf("was killed by %s%s", ending.failure.signal, from);
        ending.has_sigkill = number == SIGKILL;
    }
    return ending;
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
    const char *when = leaves_others                                   ? " without MPI_Finalize"
                       : ledger && ledger->phase == RK_PHASE_FINALIZED ? " after MPI_Finalize"
                                                                       : "";
    RkFailure failure = {process->rank, rk_text_intern("exit"),
                         .text = rk_text_intern_printf("exited with status %d%s", status, when)};
    return (RkExitCause){speaks_for_rank(process) ? RK_EXIT_CAUSE_FAILED : RK_EXIT_CAUSE_DOUBTFUL,
                         failure, tid, .status = status};
}

// For a process that an untraced thread has ended, without calling us back.
static RkExitCause judge_unseen(const RkWatched *process, const RkTraceEvent *event)
{
    siginfo_t signal = {.si_signo = WTERMSIG(event->status), .si_code = SI_USER};
    signal.si_pid = process->pid;
    RkExitCause ending = WIFSIGNALED(event->status)
                             ? judge_kill(process, signal.si_signo, 0)
                             : judge_exit(process, 0, WEXITSTATUS(event->status));
    if (rk_signal_is_own_fault(&signal, process->pid)) {
        ending =
            (RkExitCause){RK_EXIT_CAUSE_FAILED, rk_failure_from_signal(process->rank, &signal)};
    } else if (event->lacks_status && ending.kind != RK_EXIT_CAUSE_WELL) {
        // It has left MPI unfinished. Any exit of its own would have called us back.
        ending.failure.kind = rk_text_intern("killed");
        ending.failure.text = rk_text_intern("ended without MPI_Finalize, likely by SIGKILL");
    }
    ending.is_unseen = ending.kind == RK_EXIT_CAUSE_FAILED || ending.kind == RK_EXIT_CAUSE_DOUBTFUL;
    if (ending.is_unseen) {
        ending.failure.advice = rk_text_intern(
            "It took signals or started threads too often for Rankle to trace all its threads, so "
            "the line is unknown. `rankle debug` stops at a fault in any thread.");
    }
    return ending;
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
        RkExitCause ending = judge_kill(process, signal->si_signo, has_sender ? signal->si_pid : 0);
        ending.fault = (RkFault){event->tid, *signal, event->registers};
        return ending;
    }
    if (event->may_be_untraced) {
        return judge_unseen(process, event);
    }
    return WIFSIGNALED(event->status) ? judge_kill(process, WTERMSIG(event->status), 0)
                                      : judge_exit(process, event->tid, WEXITSTATUS(event->status));
}

typedef struct {
    const RkWatched *process;
    RkModuleCache *modules;
    RkExitCause *ending;
} FaultSearch;

static void look_for_fault(size_t index G_GNUC_UNUSED, const GArray *stopped G_GNUC_UNUSED,
                           void *data)
{
    const FaultSearch *search = data;
    const RkFault *fault = rk_fault_log_find_active(&search->process->faults, search->modules,
                                                    search->process->pid, search->ending->tid);
    if (fault) {
        *search->ending = judge_fault(search->process, fault, search->modules);
    }
}

// Libraries such as PETSc exit, or call MPI_Abort, from their handler for faults.
static RkExitCause prefer_fault(const RkWatched *process, RkExitCause ending, RkTracer *tracer,
                                RkModuleCache *modules)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_array_append_vals(pids, &process->pid, !rk_fault_log_is_empty(&process->faults));
    rk_tracer_hold(tracer, pids, G_TIME_SPAN_SECOND, look_for_fault,
                   &(FaultSearch){process, modules, &ending});
    return ending;
}

RkExitCause rk_exit_cause_judge_abort(const RkWatched *process, pid_t tid, RkTracer *tracer,
                                      RkModuleCache *modules)
{
    g_autoptr(RkRankLedger) ledger = rk_ledger_reader_copy(process->ledger, RK_COPY_IF_STILL);
    RkFailure failure = {
        process->rank, rk_text_intern("mpi-abort"),
        .text = rk_text_intern_printf("called MPI_Abort with code %d", ledger->abort_code)};
    RkExitCause ending = {RK_EXIT_CAUSE_FAILED, failure, tid};
    return prefer_fault(process, ending, tracer, modules);
}

RkExitCause rk_exit_cause_judge_leave(const RkWatched *process, pid_t tid, int status,
                                      RkTracer *tracer, RkModuleCache *modules)
{
    RkExitCause ending = judge_exit(process, tid, status);
    ending.tid = tid;
    return prefer_fault(process, ending, tracer, modules);
}
