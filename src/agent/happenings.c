#include "agent/happenings.h"

#include "agent/traceback.h"
#include "base/duration.h"
#include "base/scoped.h"
#include "target/yama.h"

#include <poll.h>

enum {
    MAX_IN_A_ROW = 256, // Then the front end has its turn.
};

static void adopt_ledger(RkWatched *process, const RkLinkCall *call)
{
    RkLedgerReader *ledger = rk_ledger_reader_new(call->passed, call->pid, NULL);
    if (ledger) {
        g_clear_pointer(&process->ledger, rk_ledger_reader_free);
        process->ledger = ledger;
    }
}

static void adopt_traceback(RkWatched *process, const RkLinkCall *call)
{
    if (process && !process->traceback && (process->traceback = rk_traceback_read(call->passed))) {
        rk_rank_set_add(process->traceback->ranks, process->rank);
        process->traceback->pid = process->pid;
        process->traceback->failed = !process->job->has_raised;
        process->job->has_raised = true;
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
            rk_ending_note_signal(process, &event);
        }
    }
}

// Returns the process, if @call tells of its ending.
static RkWatched *take_call(const RkHappenings *happenings, RkLinkCall *call)
{
    RkRoster *roster = happenings->roster;
    RkLinkKind kind = call->message.kind;
    if ((kind == RK_LINK_HELLO || kind == RK_LINK_FORK) && happenings->on_greeting &&
        happenings->on_greeting(call, happenings->data)) {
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
        adopt_traceback(rk_roster_find(roster, call->pid), call);
        return NULL;
    }
    if (kind == RK_LINK_ABORT || kind == RK_LINK_LEAVE || kind == RK_LINK_RECALL) {
        RkWatched *process = rk_roster_find(roster, call->pid);
        if (process && roster->tracer) {
            recall(roster->tracer, process);
        }
        if (kind == RK_LINK_RECALL) {
            return NULL;
        }
        if (process && happenings->on_rank_call) {
            happenings->on_rank_call(process, call, happenings->data);
            return NULL;
        }
        return process && (kind == RK_LINK_LEAVE || process->ledger) ? process : NULL;
    }
    RkWatched *process = rk_roster_admit(
        roster, call->pid, kind == RK_LINK_HELLO ? RK_ADMIT_IF_RANK : RK_ADMIT_ALWAYS);
    if (process) {
        process->is_preloaded = kind != RK_LINK_WRAP;
        if (roster->tracer) {
            rk_tracer_set_fallback(roster->tracer, process->pid, call->message.fallback);
        }
        if (kind == RK_LINK_LEDGER) {
            adopt_ledger(process, call);
        }
        if (happenings->on_rank_call) {
            happenings->on_rank_call(process, call, happenings->data);
        }
        rk_link_call_accept(call);
    } else if (happenings->on_bystander) {
        happenings->on_bystander(call, happenings->data);
    }
    return NULL;
}

// Returns the process, if @event is its ending.
static RkWatched *take_event(RkRoster *roster, const RkTraceEvent *event)
{
    RkWatched *process = rk_roster_find(roster, event->pid);
    if (!process || (event->kind == RK_TRACE_SIGNAL && !rk_ending_note_signal(process, event))) {
        return NULL;
    }
    return !process->is_judged || event->kind == RK_TRACE_ENDED ? process : NULL;
}

// Calls come first: a process that shares its ledger does not wait, and may end at once.
static bool take_one(RkHappenings *happenings)
{
    happenings->is_call = rk_rank_links_next(happenings->links, &happenings->call);
    if (happenings->is_call) {
        happenings->process = take_call(happenings, &happenings->call);
        if (!happenings->process) {
            rk_link_call_clear(&happenings->call);
        }
        return true;
    }
    bool has_event = happenings->roster->tracer &&
                     rk_tracer_next(happenings->roster->tracer, &happenings->event);
    happenings->process = has_event ? take_event(happenings->roster, &happenings->event) : NULL;
    return has_event;
}

bool rk_happenings_await(RkHappenings *happenings, int other, int64_t deadline_us)
{
    const RkTracer *tracer = happenings->roster->tracer;
    struct pollfd sources[] = {{other, POLLIN},
                               {happenings->wake_fd, POLLIN},
                               {rk_rank_links_fd(happenings->links), POLLIN},
                               {tracer ? rk_tracer_fd(tracer) : -1, POLLIN}};
    poll(sources, G_N_ELEMENTS(sources),
         happenings->has_backlog ? 0 : rk_duration_ms_until(deadline_us));
    happenings->has_backlog = true;
    for (size_t i = 0; i < MAX_IN_A_ROW && happenings->has_backlog && !happenings->process; i++) {
        happenings->has_backlog = take_one(happenings);
    }
    return sources[0].revents != 0;
}

RkEnding rk_happenings_judge(const RkHappenings *happenings, RkModuleCache *modules)
{
    const RkWatched *process = happenings->process;
    if (process->is_judged) {
        return (RkEnding){RK_ENDING_WELL};
    }
    if (!happenings->is_call) {
        return rk_ending_judge(process, &happenings->event, modules);
    }
    const RkLinkMessage *message = &happenings->call.message;
    pid_t tid = find_thread(process->pid, message->tid);
    RkTracer *tracer = happenings->roster->tracer;
    return message->kind == RK_LINK_ABORT
               ? rk_ending_judge_abort(process, tid, tracer, modules)
               : rk_ending_judge_leave(process, tid, message->status, tracer, modules);
}

void rk_happenings_settle(RkHappenings *happenings)
{
    RkWatched *process = g_steal_pointer(&happenings->process);
    process->is_judged = true;
    // A script that has run it goes on, and the exception is no cause of what comes later.
    if (process->traceback && !process->job->has_failed) {
        process->job->has_raised &= !process->traceback->failed;
        g_clear_pointer(&process->traceback, rk_stack_free);
    }
    if (happenings->is_call ? happenings->call.message.kind == RK_LINK_LEAVE
                            : happenings->event.kind == RK_TRACE_ENDED) {
        rk_roster_dismiss(happenings->roster, process);
    }
    if (happenings->is_call && happenings->call.message.kind == RK_LINK_LEAVE) {
        g_hash_table_insert(happenings->roster->leavers, GINT_TO_POINTER(process->pid),
                            GSIZE_TO_POINTER(rk_proc_start_ticks(process->pid)));
    }
    if (happenings->is_call) {
        rk_link_call_clear(&happenings->call);
    }
}
