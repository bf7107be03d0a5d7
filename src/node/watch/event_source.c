#include "node/watch/event_source.h"

#include "common/base/scoped.h"
#include "node/target/yama.h"
#include "node/watch/container_calls.h"
#include "node/watch/rank_exceptions.h"

enum {
    MAX_IN_A_ROW = 256, // Events that are taken at once, before requests get a turn.
};

static void adopt_ledger(RkWatched *process, const RkLinkCall *call)
{
    RkLedgerReader *ledger = rk_ledger_reader_new(call->passed, call->pid, NULL);
    if (ledger) {
        g_clear_pointer(&process->ledger, rk_ledger_reader_free);
        process->ledger = ledger;
    }
}

// In a PID namespace of its own a process knows its threads by other numbers.
static pid_t find_thread(pid_t pid, pid_t inner_tid)
{
    if (rk_proc_inner_id(pid) == pid) {
        return inner_tid;
    }
    g_autoptr(GArray) tids = rk_proc_list_threads(pid);
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        if (rk_proc_inner_id(*tid) == inner_tid) {
            return *tid;
        }
    }
    return pid;
}

// Traces all threads of @process again, and catches up with the signals that it has handled.
static void recall(RkTracer *tracer, RkWatched *process)
{
    RkFallback fallback;
    rk_tracer_recall(tracer, process->pid, &fallback);
    for (uint32_t i = 0; i < RK_FALLBACK_FAULTS; i++) {
        const RkFallbackFault *fault =
            &fallback.faults[(fallback.header.n_faults + i) % RK_FALLBACK_FAULTS];
        if (fault->tid) {
            RkTraceEvent event = {RK_TRACE_SIGNAL, process->pid,
                                  find_thread(process->pid, fault->tid), .signal = fault->signal,
                                  .registers = rk_registers_from_context(&fault->context)};
            event.registers.thread_pointer = fault->thread_pointer;
            rk_exit_cause_note_signal(process, &event);
        }
    }
}

// Returns whether that has dealt with @call.
static bool seek_spawned_rank(RkEventSource *event_source, RkLinkCall *call)
{
    RkLinkKind kind = call->message.kind;
    if (kind == RK_LINK_RAISE || kind == RK_LINK_RECALL) {
        rk_spawned_ranks_review(event_source->spawned, call->pid);
    }
    RkWatched *process = kind == RK_LINK_HELLO || kind == RK_LINK_MEMBER
                             ? rk_spawned_ranks_take_call(event_source->spawned, call)
                             : NULL;
    if (process && event_source->on_rank_call) {
        event_source->on_rank_call(process, call, event_source->data);
    }
    if (process) {
        process->python_hook = call->message.python_hook;
        rk_link_call_accept(call);
    }
    return process || kind == RK_LINK_MEMBER;
}

static void take_exception(RkEventSource *event_source, const RkLinkCall *call)
{
    RkWatched *process = rk_process_table_find(event_source->process_table, call->pid);
    if (process) {
        process->python_hook = call->message.python_hook;
        rk_rank_exceptions_take(process, call->passed);
    }
    // Its groups show which operation has failed only until Python destroys them.
    if (!call->message.status) {
        rk_rank_ledger_free(
            rk_torch_reader_poll(rk_stack_reader_torch(event_source->reader), call->pid, true));
    }
}

// Returns the process, if it is to be held. That is so after the job's first failure too, since
// the front end may be holding the job for one on another host.
static RkWatched *take_post_mortem(RkEventSource *event_source, RkLinkCall *call)
{
    RkProcessTable *process_table = event_source->process_table;
    RkWatched *process = rk_process_table_find(process_table, call->pid);
    if (event_source->on_greeting) {
        event_source->on_greeting(call, event_source->data);
    } else if (process && process->is_handed_off) {
        rk_link_call_reply(call, RK_LINK_DEBUG);
    } else if (process && !process->is_judged &&
               rk_rank_exceptions_fail_job(process, event_source->reader)) {
        recall(process_table->tracer, process);
        return process;
    }
    return NULL;
}

static void trace_again(RkTracer *tracer, RkWatched *process)
{
    if (!process->is_traced && !process->is_handed_off) {
        process->is_traced = rk_tracer_add(tracer, process->pid);
    }
}

// The process stays a rank of its job, so that it is not taken for one that has ended.
static void take_privileged_exec(RkEventSource *event_source, RkLinkCall *call)
{
    RkTracer *tracer = event_source->process_table->tracer;
    RkWatched *process = rk_process_table_find(event_source->process_table, call->pid);
    if (event_source->on_greeting) {
        event_source->on_greeting(call, event_source->data);
    } else if (process && tracer && call->message.status) {
        trace_again(tracer, process);
    } else if (process && tracer && process->is_traced) {
        rk_tracer_remove(tracer, process->pid);
        process->is_traced = false;
    }
}

// Returns the process, if @call says that it is ending.
static RkWatched *take_call(RkEventSource *event_source, RkLinkCall *call)
{
    RkProcessTable *process_table = event_source->process_table;
    RkLinkKind kind = call->message.kind;
    if (kind == RK_LINK_HELLO && call->message.python_hook && event_source->wants_post_mortem) {
        rk_link_call_reply(call, RK_LINK_WANTS_POST_MORTEM);
    }
    if (rk_container_call_serve(process_table, call) || seek_spawned_rank(event_source, call)) {
        return NULL;
    }
    if ((kind == RK_LINK_HELLO || kind == RK_LINK_FORK) && event_source->on_greeting &&
        event_source->on_greeting(call, event_source->data)) {
        return NULL;
    }
    if (kind == RK_LINK_FORK) {
        return NULL;
    }
    if (kind == RK_LINK_ACCESS) {
        if (rk_may_trace(call->pid)) {
            rk_link_call_accept(call);
        }
        return NULL;
    }
    if (kind == RK_LINK_RAISE) {
        take_exception(event_source, call);
        return NULL;
    }
    if (kind == RK_LINK_PRIVILEGED_EXEC) {
        take_privileged_exec(event_source, call);
        return NULL;
    }
    if (kind == RK_LINK_POST_MORTEM) {
        return take_post_mortem(event_source, call);
    }
    if (kind == RK_LINK_ABORT || kind == RK_LINK_LEAVE || kind == RK_LINK_RECALL) {
        RkWatched *process = rk_process_table_find(process_table, call->pid);
        if (process && process_table->tracer) {
            recall(process_table->tracer, process);
        } else if (kind == RK_LINK_RECALL && process_table->tracer) {
            rk_worker_fault_read(&event_source->worker_faults, process_table->tracer,
                                 event_source->reader, call->pid, call->message.tid);
        }
        if (kind == RK_LINK_RECALL) {
            return NULL;
        }
        if (process && event_source->on_rank_call) {
            event_source->on_rank_call(process, call, event_source->data);
            return NULL;
        }
        return process && (kind == RK_LINK_LEAVE || process->ledger) ? process : NULL;
    }
    RkWatched *process = rk_process_table_admit(
        process_table, call->pid, kind == RK_LINK_HELLO ? RK_ADMIT_IF_RANK : RK_ADMIT_ALWAYS);
    if (process) {
        process->is_preloaded = kind != RK_LINK_WRAP;
        process->python_hook = call->message.python_hook;
        if (process_table->tracer) {
            // The privileged program may have executed a plain one.
            trace_again(process_table->tracer, process);
            rk_tracer_set_fallback(process_table->tracer, process->pid, call->message.fallback);
        }
        if (kind == RK_LINK_LEDGER) {
            adopt_ledger(process, call);
        }
        if (event_source->on_rank_call) {
            event_source->on_rank_call(process, call, event_source->data);
        }
        if (kind == RK_LINK_HELLO && call->message.status &&
            rk_process_table_is_users_program(process_table, call->pid)) {
            const RkIdentity *identity = &process->job->identity;
            rk_link_call_tell_place(call, process->rank, identity->launcher ? identity->size : 1);
        }
        rk_link_call_accept(call);
        return NULL;
    }
    rk_child_log_add_program(rk_stack_reader_child_log(event_source->reader), call->pid);
    if (event_source->on_bystander) {
        event_source->on_bystander(call, event_source->data);
    }
    return NULL;
}

// Returns the process, if @event is its exit.
static RkWatched *take_event(RkProcessTable *process_table, const RkTraceEvent *event)
{
    RkWatched *process = rk_process_table_find(process_table, event->pid);
    if (!process ||
        (event->kind == RK_TRACE_SIGNAL && !rk_exit_cause_note_signal(process, event))) {
        return NULL;
    }
    return !process->is_judged || event->kind == RK_TRACE_ENDED ? process : NULL;
}

// Calls come first: a process that shares its ledger does not wait, and may end at once.
static bool take_one(RkEventSource *event_source)
{
    event_source->is_call = rk_rank_links_next(event_source->links, &event_source->call);
    if (event_source->is_call) {
        event_source->process = take_call(event_source, &event_source->call);
        if (!event_source->process) {
            rk_link_call_clear(&event_source->call);
        }
        return true;
    }
    bool has_event = event_source->process_table->tracer &&
                     rk_tracer_next(event_source->process_table->tracer, &event_source->event);
    event_source->process =
        has_event ? take_event(event_source->process_table, &event_source->event) : NULL;
    return has_event;
}

void rk_event_source_await(RkEventSource *event_source, GPollFD *others, size_t n_others,
                           int64_t deadline_us)
{
    const RkTracer *tracer = event_source->process_table->tracer;
    GPollFD *fds = g_newa(GPollFD, n_others + 2);
    for (size_t i = 0; i < n_others; i++) {
        fds[i] = others[i];
    }
    fds[n_others] = (GPollFD){rk_rank_links_fd(event_source->links), G_IO_IN};
    fds[n_others + 1] = (GPollFD){tracer ? rk_tracer_fd(tracer) : -1, G_IO_IN};
    rk_wait((RkWakeUp){fds, n_others + 2, .is_cancellable = true},
            event_source->has_backlog ? 0 : deadline_us);
    for (size_t i = 0; i < n_others; i++) {
        others[i] = fds[i];
    }
    event_source->has_backlog = true;
    for (size_t i = 0; i < MAX_IN_A_ROW && event_source->has_backlog && !event_source->process;
         i++) {
        event_source->has_backlog = take_one(event_source);
    }
    if (event_source->process && !event_source->process->is_judged) {
        rk_spawned_ranks_review(event_source->spawned, event_source->process->pid);
    }
}

RkExitCause rk_event_source_judge(const RkEventSource *event_source, RkModuleCache *modules)
{
    const RkWatched *process = event_source->process;
    if (process->is_judged) {
        return (RkExitCause){RK_EXIT_CAUSE_WELL};
    }
    if (!event_source->is_call) {
        return rk_exit_cause_judge(process, &event_source->event, modules);
    }
    const RkLinkMessage *message = &event_source->call.message;
    pid_t tid = find_thread(process->pid, message->tid);
    if (message->kind == RK_LINK_POST_MORTEM) {
        RkFailure failure = {process->rank, RK_VERDICT_EXCEPTION,
                             .ending.exception = process->exception};
        return (RkExitCause){RK_EXIT_CAUSE_FAILED, failure, tid, .status = 1,
                             .awaits_debugger = true};
    }
    RkTracer *tracer = event_source->process_table->tracer;
    return message->kind == RK_LINK_ABORT
               ? rk_exit_cause_judge_abort(process, tid, tracer, modules)
               : rk_exit_cause_judge_leave(process, tid, message->status, tracer, modules);
}

void rk_event_source_settle(RkEventSource *event_source)
{
    RkWatched *process = g_steal_pointer(&event_source->process);
    process->is_judged = true;
    // The process has raised an exception without failing the job, as when a script that ran it
    // goes on. That exception must not be blamed for a later failure.
    if (process->exception && !process->job->has_failed) {
        rk_rank_exceptions_forget(process);
    }
    if (event_source->is_call && event_source->call.message.kind == RK_LINK_POST_MORTEM &&
        process->is_handed_off) {
        rk_link_call_reply(&event_source->call, RK_LINK_DEBUG);
    }
    if (event_source->is_call ? event_source->call.message.kind == RK_LINK_LEAVE
                              : event_source->event.kind == RK_TRACE_ENDED) {
        rk_process_table_dismiss(event_source->process_table, process);
    }
    if (event_source->is_call && event_source->call.message.kind == RK_LINK_LEAVE) {
        g_hash_table_insert(event_source->process_table->leavers, GINT_TO_POINTER(process->pid),
                            GSIZE_TO_POINTER(rk_proc_start_ticks(process->pid)));
    }
    if (event_source->is_call) {
        rk_link_call_clear(&event_source->call);
    }
}
