#include "node/target/tracer.h"

#include "common/base/scoped.h"
#include "node/target/exit_watch.h"
#include "node/target/proc.h"
#include "node/target/tracer_internal.h"

#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

enum {
    MAX_ROUTINE_STOPS = 256, // Per call, so that a storm of signals starves nothing else.
    RECHECK_MS = 5,
    // Sampling the sleeping threads takes at most these fractions of the time: for each process,
    // and for all together.
    SAMPLE_SHARE_EACH = 500,
    SAMPLE_SHARE_ALL = 50,
};

#define REMOVAL_PATIENCE_US (5 * G_TIME_SPAN_SECOND)
#define RELEASE_PATIENCE_US G_TIME_SPAN_SECOND
#define MIN_SAMPLE_GAP_US (100 * G_TIME_SPAN_MILLISECOND)

struct RkTracer {
    GHashTable *tracees;   // RkTracee, by process.
    GHashTable *fallbacks; // RkFallback addresses, kept while a debugger has the process.
    RkCallDeadlines *deadlines;
    int signals, timer;
    int exits; // An epoll set of the tracees' exit_fd, which gives them in the order of their ends.
    int poller; // An epoll set of the three descriptors above.
    int64_t sample_at_us;
    pid_t held_pid, held_tid; // The thread of the last event.
    int held_stop;
    RkSignalEffect held_effect;
};

static void poll_for(int poller, int fd, pid_t pid)
{
    epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.u32 = pid}});
}

RkTracer *rk_tracer_new(void)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGCHLD);
    RkTracer tracer = {
        .tracees = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rk_tracee_free),
        .fallbacks = g_hash_table_new(NULL, NULL),
        .deadlines = rk_call_deadlines_new(),
        .signals = signalfd(-1, &stops, SFD_CLOEXEC | SFD_NONBLOCK),
        .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
        .exits = epoll_create1(EPOLL_CLOEXEC),
        .poller = epoll_create1(EPOLL_CLOEXEC),
    };
    poll_for(tracer.poller, tracer.signals, 0);
    poll_for(tracer.poller, tracer.timer, 0);
    poll_for(tracer.poller, tracer.exits, 0);
    return g_memdup2(&tracer, sizeof tracer);
}

static void release_restarted_calls(RkTracer *tracer)
{
    int64_t deadline_us = g_get_monotonic_time() + RELEASE_PATIENCE_US;
    while (!rk_call_deadlines_release(tracer->deadlines) && g_get_monotonic_time() < deadline_us) {
        if (!rk_tracer_next(tracer, &(RkTraceEvent){0})) {
            rk_tracer_await_change(tracer);
        }
    }
}

void rk_tracer_free(RkTracer *tracer)
{
    release_restarted_calls(tracer);
    g_hash_table_unref(tracer->tracees);
    g_hash_table_unref(tracer->fallbacks);
    rk_call_deadlines_free(tracer->deadlines);
    rk_close(&tracer->signals);
    rk_close(&tracer->timer);
    rk_close(&tracer->exits);
    rk_close(&tracer->poller);
    g_free(tracer);
}

int rk_tracer_fd(const RkTracer *tracer)
{
    return tracer->poller;
}

RkTracee *rk_tracer_find(const RkTracer *tracer, pid_t pid)
{
    return g_hash_table_lookup(tracer->tracees, GINT_TO_POINTER(pid));
}

static uint64_t find_fallback(const RkTracer *tracer, pid_t pid)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(tracer->fallbacks, GINT_TO_POINTER(pid)));
}

bool rk_tracer_add(RkTracer *tracer, pid_t pid)
{
    RkTracee *tracee = rk_tracee_new(pid, tracer->deadlines);
    tracee->fallback = find_fallback(tracer, pid);
    if (rk_tracee_seize(tracee) && !rk_tracer_find(tracer, pid)) {
        g_hash_table_insert(tracer->tracees, GINT_TO_POINTER(pid), tracee);
        (void)raise(SIGCHLD); // So that rk_tracer_next() sets the timer.
    } else {
        rk_tracee_free(tracee);
    }
    return rk_tracer_find(tracer, pid) != NULL;
}

void rk_tracer_set_fallback(RkTracer *tracer, pid_t pid, uint64_t address)
{
    RkTracee *tracee = rk_tracer_find(tracer, pid);
    if (tracee) {
        tracee->fallback = address;
        g_hash_table_insert(tracer->fallbacks, GINT_TO_POINTER(pid), GSIZE_TO_POINTER(address));
    }
}

static pid_t find_live_thread(pid_t pid)
{
    RkProcStat stat;
    return rk_proc_stat(pid, &stat) ? rk_proc_live_thread(pid, &stat) : pid;
}

void rk_tracer_recall(RkTracer *tracer, pid_t pid, RkFallback *fallback)
{
    RkTracee *tracee = rk_tracer_find(tracer, pid);
    rk_fallback_read(find_live_thread(pid), tracee ? tracee->fallback : 0, fallback,
                     sizeof *fallback);
    if (tracee) {
        rk_tracee_recall(tracee);
    }
}

bool rk_tracer_follows_untraced(pid_t tracer, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", tracer);
    g_autofree char *wanted = g_strdup_printf("/proc/%d", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *link = g_build_filename(path, name, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        if (g_strcmp0(target, wanted) == 0) {
            return true;
        }
    }
    return false;
}

// The kernel reports a tracee's exit to its parent only after the tracer has collected it. WSTOPPED
// is for a child of our own, which may merely have stopped.
static void reap(pid_t tid)
{
    waitid(P_PID, tid, &(siginfo_t){0}, WEXITED | WSTOPPED | WNOHANG | __WALL);
}

static void detach(RkTracer *tracer, pid_t pid, pid_t tid, int stop)
{
    RkFallbackHeader fallback;
    rk_fallback_read(tid, find_fallback(tracer, pid), &fallback, sizeof fallback);
    if (stop == RK_STOP_SYSTEM_CALL) {
        rk_call_deadlines_restart(tracer->deadlines, pid, tid, stop, 0);
        // Its call may have been interrupted, and cannot be restarted from this stop.
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
        ptrace(PTRACE_CONT, tid, NULL, NULL);
    } else {
        rk_call_deadlines_detach(tracer->deadlines, pid, tid, stop, fallback.detour_code);
        ptrace(PTRACE_DETACH, tid, NULL, GINT_TO_POINTER(rk_stop_signal(stop)));
    }
}

void rk_tracer_resume(RkTracer *tracer, RkTracee *tracee, pid_t tid, int stop,
                      RkSignalEffect effect)
{
    bool had_exit_fd = tracee->exit_fd >= 0;
    rk_tracee_resume(tracee, tid, stop, effect);
    if (!had_exit_fd && tracee->exit_fd >= 0) {
        poll_for(tracer->exits, tracee->exit_fd, tracee->pid);
    }
}

static void forget_signals(const RkTracer *tracer)
{
    struct signalfd_siginfo unused;
    while (read(tracer->signals, &unused, sizeof unused) > 0) {
    }
}

// This blocks the whole event loop on purpose. Callers are in the middle of stopping or detaching
// threads, and another task that used the tracer meanwhile would resume those threads.
void rk_tracer_await_change(const RkTracer *tracer)
{
    poll(&(struct pollfd){tracer->signals, POLLIN}, 1, RECHECK_MS);
    forget_signals(tracer);
}

// SIGKILL may have moved the thread on to its exit meanwhile, which then shows as a SIGTRAP.
static bool describe_signal(int signal, RkSignalEffect effect, RkTraceEvent *event)
{
    event->kind = RK_TRACE_SIGNAL;
    event->is_fatal = effect == RK_SIGNAL_FATAL;
    struct user_regs_struct kernel;
    if (rk_thread_read_registers(event->tid, &kernel)) {
        event->registers = rk_registers_from_kernel(&kernel);
    }
    return ptrace(PTRACE_GETSIGINFO, event->tid, NULL, &event->signal) == 0 &&
           event->signal.si_signo == signal;
}

// Returns whether the whole process is exiting. A thread also stops here when it alone exits, or
// when another thread calls exec or exit. Only another thread's exit gives it a status other than
// 0.
static bool describe_exit(const RkTracee *tracee, RkTraceEvent *event)
{
    unsigned long status = 0;
    struct user_regs_struct kernel;
    ptrace(PTRACE_GETEVENTMSG, event->tid, NULL, &status);
    long call = rk_thread_read_registers(event->tid, &kernel)
                    ? rk_registers_from_kernel(&kernel).system_call
                    : SYS_exit;
    event->kind = RK_TRACE_EXITING;
    event->status = (int)status;
    event->may_be_untraced = tracee->budget.was_exceeded && call != SYS_exit_group;
    return WIFSIGNALED(event->status) || call == SYS_exit_group ||
           (event->may_be_untraced && status && call != SYS_exit);
}

// Returns whether @pid was followed, and then fills @event.
static bool take_end(RkTracer *tracer, pid_t pid, int status, RkTraceEvent *event)
{
    const RkTracee *tracee = rk_tracer_find(tracer, pid);
    *event = (RkTraceEvent){RK_TRACE_ENDED, pid, pid, status,
                            .may_be_untraced = tracee && tracee->budget.was_exceeded};
    g_hash_table_remove(tracer->fallbacks, GINT_TO_POINTER(pid));
    return g_hash_table_remove(tracer->tracees, GINT_TO_POINTER(pid));
}

// Returns true, and fills @event, if the caller must see @change. Otherwise it resumes the thread.
static bool take_change(RkTracer *tracer, const RkThreadChange *change, RkTraceEvent *event)
{
    pid_t tid = change->tid;
    if (change->has_ended) {
        reap(tid);
        rk_call_deadlines_forget(tracer->deadlines, tid);
        return take_end(tracer, tid, change->code, event);
    }
    g_autofree char *status = rk_proc_read(tid, "status", NULL);
    *event = (RkTraceEvent){.pid = (pid_t)rk_proc_status_field(status, "Tgid", 10), .tid = tid};
    RkTracee *tracee = rk_tracer_find(tracer, event->pid);
    int stop = change->code, signal = rk_stop_signal(stop);
    if (!tracee) {
        detach(tracer, event->pid, tid,
               stop); // clone() can make a process, which we do not follow.
        return false;
    }
    RkSignalEffect effect = signal ? rk_signal_find_effect(status, signal) : RK_SIGNAL_UNHANDLED;
    if (effect != RK_SIGNAL_UNHANDLED
            ? describe_signal(signal, effect, event)
            : stop >> 8 == PTRACE_EVENT_EXIT && describe_exit(tracee, event)) {
        tracer->held_pid = event->pid;
        tracer->held_tid = tid;
        tracer->held_stop = stop;
        tracer->held_effect = effect;
        return true;
    }
    rk_tracer_resume(tracer, tracee, tid, stop, effect);
    return false;
}

// For a process whose first thread is not traced, so that waitid() says nothing of it.
static bool take_untraced_end(RkTracer *tracer, const RkTracee *tracee, RkTraceEvent *event)
{
    RkThreadChange change;
    int status = 0;
    if (rk_thread_peek(tracee->pid, &change) ||
        !rk_exit_watch_has_ended(tracee->exit_fd, tracee->pid)) {
        return false;
    }
    bool has_status = rk_exit_watch_read_status(tracee->exit_fd, tracee->pid, &status);
    take_end(tracer, tracee->pid, status, event);
    event->lacks_status = !has_status;
    return true;
}

static bool has_traced_thread(pid_t pid)
{
    RkThreadChange change;
    g_autoptr(GArray) tids = rk_proc_list_threads(pid);
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        if (rk_thread_peek(*tid, &change)) {
            return true;
        }
    }
    return false;
}

// A launcher sees a process's pipes close before that process has quite ended, and may start
// killing the others. So if a process with no traced thread is ending too, it is likely the cause,
// and its end replaces @event.
static void prefer_untraced_failure(RkTracer *tracer, RkTraceEvent *event)
{
    GHashTableIter tracees;
    g_hash_table_iter_init(&tracees, tracer->tracees);
    for (RkTracee *tracee; g_hash_table_iter_next(&tracees, NULL, (gpointer *)&tracee);) {
        if (!tracee->seize_at_us || has_traced_thread(tracee->pid)) {
            continue;
        }
        int status = rk_exit_watch_read_failure(tracee->pid);
        if (status ? take_end(tracer, tracee->pid, status, event)
                   : take_untraced_end(tracer, tracee, event)) {
            tracer->held_tid = 0; // That thread stays stopped, and is the next event.
            return;
        }
    }
}

static int64_t read_cpu_time_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

// Samples the sleeping threads, and seizes untraced ones when that is due. Returns true, with an
// @event, if it finds an untraced process that has ended.
static bool sample_threads(RkTracer *tracer, RkTraceEvent *event)
{
    int64_t started_us = read_cpu_time_us();
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(pid_t));
    GHashTableIter tracees;
    g_hash_table_iter_init(&tracees, tracer->tracees);
    for (RkTracee *tracee; g_hash_table_iter_next(&tracees, NULL, (gpointer *)&tracee);) {
        if (tracee->seize_at_us && take_untraced_end(tracer, tracee, event)) {
            return true;
        }
        if (tracee->seize_at_us && g_get_monotonic_time() >= tracee->seize_at_us) {
            rk_tracee_seize(tracee);
        }
        g_autoptr(GArray) tids = rk_proc_list_threads(tracee->pid);
        if (tracee->seize_at_us) {
            rk_tracee_seize_unprotected(tracee, tids);
        }
        g_array_append_vals(all, tids->data, tids->len);
    }
    rk_call_deadlines_sample(tracer->deadlines, all);
    int64_t share = MAX(SAMPLE_SHARE_EACH / g_hash_table_size(tracer->tracees), SAMPLE_SHARE_ALL);
    tracer->sample_at_us =
        g_get_monotonic_time() + MAX(MIN_SAMPLE_GAP_US, share * (read_cpu_time_us() - started_us));
    return false;
}

static void set_timer(const RkTracer *tracer)
{
    int64_t at_us = rk_call_deadlines_enforce(tracer->deadlines);
    at_us = g_hash_table_size(tracer->tracees) ? MIN(at_us, tracer->sample_at_us + 1) : 0;
    struct itimerspec time = {.it_value = {at_us / G_USEC_PER_SEC, at_us % G_USEC_PER_SEC * 1000}};
    timerfd_settime(tracer->timer, TFD_TIMER_ABSTIME, &time, NULL);
}

static void resume_held(RkTracer *tracer)
{
    RkThreadChange change;
    RkTracee *tracee = rk_tracer_find(tracer, tracer->held_pid);
    // SIGKILL may have moved the thread on to its exit stop, which must be reported and not
    // resumed.
    if (tracee && tracer->held_tid && rk_thread_peek(tracer->held_tid, &change) &&
        change.code == tracer->held_stop) {
        rk_tracer_resume(tracer, tracee, tracer->held_tid, tracer->held_stop, tracer->held_effect);
    }
    tracer->held_tid = 0;
}

// An untraced process comes first: its launcher may have seen it end, and be killing the others.
static bool find_event(RkTracer *tracer, RkTraceEvent *event)
{
    struct epoll_event ended;
    const RkTracee *tracee = epoll_wait(tracer->exits, &ended, 1, 0) > 0
                                 ? rk_tracer_find(tracer, (pid_t)ended.data.u32)
                                 : NULL;
    if ((tracee && take_untraced_end(tracer, tracee, event)) ||
        (g_get_monotonic_time() >= tracer->sample_at_us && g_hash_table_size(tracer->tracees) &&
         sample_threads(tracer, event))) {
        return true;
    }
    for (size_t i = 0; i < MAX_ROUTINE_STOPS; i++) {
        RkThreadChange change;
        if (!rk_thread_peek(0, &change) || !change.tid) {
            return false;
        }
        if (take_change(tracer, &change, event)) {
            if (event->kind == RK_TRACE_EXITING || event->is_fatal) {
                prefer_untraced_failure(tracer, event);
            }
            return true;
        }
    }
    (void)raise(SIGCHLD);
    return false;
}

bool rk_tracer_next(RkTracer *tracer, RkTraceEvent *event)
{
    resume_held(tracer);
    forget_signals(tracer);
    bool has_event = find_event(tracer, event);
    set_timer(tracer);
    return has_event;
}

static bool is_at_fatal_signal(pid_t tid, int stop)
{
    g_autofree char *status = rk_stop_signal(stop) ? rk_proc_read(tid, "status", NULL) : NULL;
    return status && rk_signal_find_effect(status, rk_stop_signal(stop)) == RK_SIGNAL_FATAL;
}

// Threads often fail together. If the process @must_live, their fatal signals are dropped; a fault
// comes again when its thread is resumed.
static void detach_all(RkTracer *tracer, pid_t pid, bool must_live)
{
    int64_t deadline_us = g_get_monotonic_time() + REMOVAL_PATIENCE_US;
    bool remains = g_hash_table_remove(tracer->tracees, GINT_TO_POINTER(pid));
    while (remains && g_get_monotonic_time() < deadline_us) {
        remains = false;
        g_autoptr(GArray) tids = rk_proc_list_threads(pid);
        RK_FOREACH_VALUE (const pid_t, tid, tids) {
            RkThreadChange change;
            RkProcStat stat;
            if (rk_thread_peek(*tid, &change) && change.tid && !change.has_ended) {
                bool is_fatal = must_live && is_at_fatal_signal(*tid, change.code);
                detach(tracer, pid, *tid, is_fatal ? SIGSTOP : change.code);
                remains = true; // It may have made a thread.
            } else if (ptrace(PTRACE_INTERRUPT, *tid, NULL, NULL) == 0) {
                remains |= rk_proc_stat(*tid, &stat) && stat.state != 'Z';
            }
        }
        if (remains) {
            rk_tracer_await_change(tracer);
        }
    }
    (void)raise(SIGCHLD);
}

void rk_tracer_remove(RkTracer *tracer, pid_t pid)
{
    detach_all(tracer, pid, false);
}

// Once one thread has stopped, each other thread stops before it takes any further signal.
static void await_group_stop(const RkTracer *tracer, pid_t tid)
{
    int64_t deadline_us = g_get_monotonic_time() + REMOVAL_PATIENCE_US;
    RkProcStat stat;
    while (rk_proc_stat(tid, &stat) && !strchr("TZ", stat.state) &&
           g_get_monotonic_time() < deadline_us) {
        rk_tracer_await_change(tracer);
    }
}

void rk_tracer_hand_over(RkTracer *tracer, pid_t pid)
{
    if (tracer->held_tid && tracer->held_pid == pid) {
        ptrace(PTRACE_DETACH, tracer->held_tid, NULL, GINT_TO_POINTER(SIGSTOP));
        await_group_stop(tracer, tracer->held_tid);
        tracer->held_tid = 0;
    } else {
        kill(pid, SIGSTOP);
    }
    detach_all(tracer, pid, true);
}
