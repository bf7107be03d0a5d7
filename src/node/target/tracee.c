#include "node/target/tracee.h"

#include "common/base/scoped.h"
#include "common/rank_interface/signal_set.h"
#include "node/target/exit_watch.h"
#include "node/target/sleeping_thread.h"

#include <fcntl.h>

enum {
    OWN_OPTIONS = PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD,
    ALL_OPTIONS = OWN_OPTIONS | PTRACE_O_TRACECLONE,
};

#define SEIZE_AGAIN_US (2 * G_TIME_SPAN_SECOND)

// A thread that is detached in a restarted call waits for the whole timeout again.
#define MAX_DELAY_US (5 * G_TIME_SPAN_MILLISECOND)
#define MAX_BACKLOG 20

typedef enum {
    PLAN_NONE,
    PLAN_DETACH,         // Install the fallback handlers, and detach.
    PLAN_IGNORE_THREADS, // Install the handlers, and do not trace the threads that it creates.
    PLAN_STILL_IGNORING, // The threads that it creates are not traced.
    PLAN_TRACE_THREADS,  // Trace the threads that it creates again.
} Plan;

RkTracee *rk_tracee_new(pid_t pid, RkCallDeadlines *deadlines)
{
    RkTracee tracee = {pid, .deadlines = deadlines, .exit_fd = -1, .proc_fd = -1,
                       .plans = g_hash_table_new(NULL, NULL)};
    return g_memdup2(&tracee, sizeof tracee);
}

void rk_tracee_free(RkTracee *tracee)
{
    rk_close(&tracee->exit_fd);
    rk_close(&tracee->proc_fd);
    g_hash_table_unref(tracee->plans);
    g_free(tracee);
}

static Plan get_plan(const RkTracee *tracee, pid_t tid)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(tracee->plans, GINT_TO_POINTER(tid)));
}

static void set_plan(RkTracee *tracee, pid_t tid, Plan plan)
{
    if (plan == PLAN_NONE) {
        g_hash_table_remove(tracee->plans, GINT_TO_POINTER(tid));
    } else {
        g_hash_table_insert(tracee->plans, GINT_TO_POINTER(tid), GINT_TO_POINTER(plan));
    }
}

static bool seize_thread(RkTracee *tracee, pid_t tid)
{
    // Options can only be changed at a stop.
    if (get_plan(tracee, tid) == PLAN_STILL_IGNORING &&
        !rk_thread_must_not_wake(tracee->pid, tid)) {
        set_plan(tracee, tid, PLAN_TRACE_THREADS);
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    }
    return ptrace(PTRACE_SEIZE, tid, NULL, ALL_OPTIONS) == 0;
}

bool rk_tracee_seize(RkTracee *tracee)
{
    bool has_seized = false;
    // A thread that starts meanwhile is traced if its creator was, and otherwise shows up in the
    // next round. A process that has exceeded its budget may start threads all the time, so it gets
    // one round only.
    for (bool is_growing = true; is_growing; is_growing &= !tracee->budget.was_exceeded) {
        is_growing = false;
        g_autoptr(GArray) tids = rk_proc_list_threads(tracee->pid);
        RK_FOREACH_VALUE (const pid_t, tid, tids) {
            is_growing |= seize_thread(tracee, *tid);
        }
        has_seized |= is_growing;
    }
    if (tracee->budget.was_exceeded) {
        tracee->seize_at_us = g_get_monotonic_time() + SEIZE_AGAIN_US;
    }
    return has_seized;
}

void rk_tracee_seize_unprotected(RkTracee *tracee, const GArray *tids)
{
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        RkThreadChange change;
        if (!rk_thread_peek(*tid, &change) &&
            rk_proc_status_mask(*tid, "SigBlk") & RK_SIGNAL_BIT(SIGSEGV)) {
            seize_thread(tracee, *tid);
        }
    }
}

void rk_tracee_recall(RkTracee *tracee)
{
    rk_tracee_seize(tracee);
    g_hash_table_remove_all(tracee->plans);
    tracee->budget.paid_at_us = 0;
}

// Reads through the live thread @tid, since the main thread may have ended.
static RkFallbackHeader read_fallback(const RkTracee *tracee, pid_t tid)
{
    RkFallbackHeader fallback;
    rk_fallback_read(tid, tracee->fallback, &fallback, sizeof fallback);
    return fallback;
}

RkSignalEffect rk_signal_find_effect(const char *status, int signal)
{
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGURG,  SIGWINCH,
                                   SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};
    uint64_t bit = RK_SIGNAL_BIT(signal);
    bool is_harmless = rk_proc_status_field(status, "SigIgn", 16) & bit;
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++) {
        is_harmless |= signal == harmless[i];
    }
    return rk_proc_status_field(status, "SigCgt", 16) & bit ? RK_SIGNAL_HANDLED
           : is_harmless                                    ? RK_SIGNAL_UNHANDLED
                                                            : RK_SIGNAL_FATAL;
}

bool rk_tracee_interrupt(RkTracee *tracee, pid_t tid)
{
    if (tracee->budget.was_exceeded && ptrace(PTRACE_SEIZE, tid, NULL, ALL_OPTIONS) == 0) {
        set_plan(tracee, tid, PLAN_DETACH);
    }
    return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
}

// If the budget is exceeded, the thread cannot be detached at this stop: the kernel has yet to
// start the signal's handler, or to finish creating the thread. PTRACE_INTERRUPT stops it again
// right after that.
static void spend_budget(RkTracee *tracee, pid_t tid, RkStopCost cost)
{
    int64_t now_us = g_get_monotonic_time();
    bool has_fallback = read_fallback(tracee, tid).install_stub != 0;
    if (rk_stop_budget_spend(&tracee->budget, cost, !has_fallback, now_us)) {
        return;
    }
    if (!tracee->seize_at_us) {
        g_autofree char *folder = g_strdup_printf("/proc/%d", tracee->pid);
        tracee->proc_fd = open(folder, O_PATH | O_CLOEXEC);
        tracee->exit_fd = rk_exit_watch_open(tracee->pid);
        tracee->seize_at_us = now_us + SEIZE_AGAIN_US;
    }
    set_plan(tracee, tid, cost == RK_COST_SIGNAL ? PLAN_DETACH : PLAN_IGNORE_THREADS);
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
}

static bool has_pending_signal(pid_t tid)
{
    g_autofree char *status = rk_proc_read(tid, "status", NULL);
    return (rk_proc_status_field(status, "SigPnd", 16) |
            rk_proc_status_field(status, "ShdPnd", 16)) &
           ~rk_proc_status_field(status, "SigBlk", 16);
}

// A thread on a detour stays traced, unless signals come so fast that it would never get to run.
static bool keeps_for_detour(RkTracee *tracee, pid_t tid)
{
    if (!rk_call_deadlines_needs_tracer(tracee->deadlines, tid)) {
        return false;
    }
    if (has_pending_signal(tid)) {
        tracee->backlog++;
    } else if (tracee->backlog > 0) {
        tracee->backlog--;
    }
    if (tracee->backlog < MAX_BACKLOG) {
        return true;
    }
    tracee->backlog = 0;
    rk_call_deadlines_detach(tracee->deadlines, tracee->pid, tid, RK_STOP_INTERRUPT,
                             read_fallback(tracee, tid).detour_code);
    return false;
}

// Returns whether to detach the thread.
static bool follow_plan(RkTracee *tracee, pid_t tid)
{
    Plan plan = get_plan(tracee, tid);
    if (plan == PLAN_NONE || plan == PLAN_STILL_IGNORING) {
        return false;
    }
    set_plan(tracee, tid, PLAN_NONE);
    if (plan == PLAN_TRACE_THREADS) {
        ptrace(PTRACE_SETOPTIONS, tid, NULL, ALL_OPTIONS);
        return false;
    }
    RkFallbackHeader fallback = read_fallback(tracee, tid);
    if (keeps_for_detour(tracee, tid) ||
        rk_call_deadlines_waited_us(tracee->deadlines, tid) > MAX_DELAY_US ||
        (fallback.install_stub && !rk_fallback_install(tid, &fallback))) {
        return false;
    }
    rk_call_deadlines_forget(tracee->deadlines, tid);
    if (plan == PLAN_IGNORE_THREADS) {
        ptrace(PTRACE_SETOPTIONS, tid, NULL, OWN_OPTIONS);
        set_plan(tracee, tid, PLAN_STILL_IGNORING);
    }
    return plan == PLAN_DETACH;
}

void rk_tracee_resume(RkTracee *tracee, pid_t tid, int stop, RkSignalEffect effect)
{
    int signal = rk_stop_signal(stop);
    bool follows_call = false, is_taken = signal && effect != RK_SIGNAL_UNHANDLED;
    if (is_taken) {
        rk_call_deadlines_interrupt(tracee->deadlines, tid);
    } else {
        uint64_t detour_code =
            signal || stop == RK_STOP_INTERRUPT ? read_fallback(tracee, tid).detour_code : 0;
        follows_call =
            rk_call_deadlines_restart(tracee->deadlines, tracee->pid, tid, stop, detour_code);
    }
    if (signal && effect != RK_SIGNAL_FATAL) {
        spend_budget(tracee, tid, RK_COST_SIGNAL);
    } else if (stop >> 8 == PTRACE_EVENT_CLONE && tracee->n_ended > 0) {
        // Only a thread that replaces another counts: a pool, however large, starts just once.
        tracee->n_ended--;
        spend_budget(tracee, tid, RK_COST_THREAD);
    } else if (stop >> 8 == PTRACE_EVENT_EXIT) {
        tracee->n_ended++;
        set_plan(tracee, tid, PLAN_NONE);
    }
    bool detaches = stop == RK_STOP_INTERRUPT && follow_plan(tracee, tid);
    // PTRACE_LISTEN leaves a thread stopped, as after Ctrl-Z, until SIGCONT.
    ptrace(detaches                      ? PTRACE_DETACH
           : rk_stop_is_group_stop(stop) ? PTRACE_LISTEN
           : follows_call                ? PTRACE_SYSCALL
                                         : PTRACE_CONT,
           tid, NULL, GINT_TO_POINTER(signal));
}
