#include "target/tracer.h"

#include "base/scoped.h"
#include "target/pause.h"

#include <elf.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
    MAX_ROUTINE_STOPS = 256, // Per call, so that a storm of signals starves nothing else.
    RECHECK_MS = 5,
};

#define REMOVAL_PATIENCE_US (5 * G_TIME_SPAN_SECOND)

struct RkTracer {
    GHashTable *pids;
    int fd;
    pid_t held_tid; // The thread of the last event.
    int held_stop;
};

// What the kernel says of a thread. A stop is a signal, with a ptrace event above its low byte.
typedef struct {
    pid_t tid; // 0 if nothing has happened.
    bool has_ended;
    int code; // The stop, or the status that it ended with.
} Change;

RkTracer *rk_tracer_new(void)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGCHLD);
    RkTracer *tracer = g_new(RkTracer, 1);
    *tracer =
        (RkTracer){g_hash_table_new(NULL, NULL), signalfd(-1, &stops, SFD_CLOEXEC | SFD_NONBLOCK)};
    return tracer;
}

void rk_tracer_free(RkTracer *tracer)
{
    g_hash_table_unref(tracer->pids);
    rk_close(&tracer->fd);
    g_free(tracer);
}

int rk_tracer_fd(const RkTracer *tracer)
{
    return tracer->fd;
}

static bool follows(const RkTracer *tracer, pid_t pid)
{
    return g_hash_table_contains(tracer->pids, GINT_TO_POINTER(pid));
}

bool rk_tracer_add(RkTracer *tracer, pid_t pid)
{
    // A thread that starts meanwhile is followed if its parent was, and else is in the next list.
    for (bool is_growing = true; is_growing;) {
        is_growing = false;
        g_autoptr(GArray) tids = rk_proc_list_threads(pid);
        RK_FOREACH_VALUE (const pid_t, tid, tids) {
            if (ptrace(PTRACE_SEIZE, *tid, NULL, PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXIT) == 0) {
                g_hash_table_add(tracer->pids, GINT_TO_POINTER(pid));
                is_growing = true;
            }
        }
    }
    return follows(tracer, pid);
}

// Looks at thread @tid, or with 0 at any. Returns false if we do not trace it.
static bool peek(pid_t tid, Change *change)
{
    siginfo_t info = {0};
    bool is_ours = waitid(tid ? P_PID : P_ALL, tid, &info,
                          WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
    *change = (Change){info.si_pid, info.si_pid && info.si_code != CLD_TRAPPED,
                       info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status};
    return is_ours;
}

// Its parent hears of the exit only once its tracer has.
static void reap(pid_t tid)
{
    waitid(P_PID, tid, &(siginfo_t){0}, WEXITED | WNOHANG | __WALL);
}

static bool is_group_stop(int stop)
{
    return stop >> 8 == PTRACE_EVENT_STOP && (stop & 0xff) != SIGTRAP;
}

static void resume(pid_t tid, int stop, bool detach)
{
    // PTRACE_LISTEN leaves a thread stopped, as after Ctrl-Z, until SIGCONT.
    ptrace(detach                ? PTRACE_DETACH
           : is_group_stop(stop) ? PTRACE_LISTEN
                                 : PTRACE_CONT,
           tid, NULL, GINT_TO_POINTER(stop >> 8 ? 0 : stop));
}

static void forget_signals(const RkTracer *tracer)
{
    struct signalfd_siginfo unused;
    while (read(tracer->fd, &unused, sizeof unused) > 0) {
    }
}

static void await_change(const RkTracer *tracer)
{
    poll(&(struct pollfd){tracer->fd, POLLIN}, 1, RECHECK_MS);
    forget_signals(tracer);
}

bool rk_thread_read_registers(pid_t tid, struct user_regs_struct *kernel)
{
    struct iovec vector = {kernel, sizeof *kernel};
    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &vector) == 0 &&
           vector.iov_len == sizeof *kernel;
}

static uint64_t status_field(const char *status, const char *label, int base)
{
    const char *found = status ? strstr(status, label) : NULL;
    return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

// SIGKILL may have moved the thread on to its exit meanwhile, which then shows as a SIGTRAP.
static bool describe_signal(const char *status, int signal, RkTraceEvent *event)
{
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGURG,  SIGWINCH,
                                   SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++) {
        if (signal == harmless[i]) {
            return false;
        }
    }
    uint64_t handled =
        status_field(status, "\nSigCgt:", 16) | status_field(status, "\nSigIgn:", 16);
    event->kind = RK_TRACE_SIGNAL;
    event->is_fatal = !(handled >> (signal - 1) & 1);
    struct user_regs_struct kernel;
    if (rk_thread_read_registers(event->tid, &kernel)) {
        event->registers = rk_registers_from_kernel(&kernel);
    }
    return ptrace(PTRACE_GETSIGINFO, event->tid, NULL, &event->signal) == 0 &&
           event->signal.si_signo == signal;
}

// A thread also ends by itself, or through another thread's exec or exit.
static bool describe_exit(RkTraceEvent *event)
{
    unsigned long status = 0;
    struct user_regs_struct kernel;
    ptrace(PTRACE_GETEVENTMSG, event->tid, NULL, &status);
    event->kind = RK_TRACE_EXITING;
    event->status = (int)status;
    return WIFSIGNALED(event->status) ||
           (rk_thread_read_registers(event->tid, &kernel) &&
            rk_registers_from_kernel(&kernel).system_call == SYS_exit_group);
}

// Returns whether @change is an @event; otherwise it deals with it.
static bool take_change(RkTracer *tracer, const Change *change, RkTraceEvent *event)
{
    if (change->has_ended) {
        reap(change->tid);
        *event = (RkTraceEvent){RK_TRACE_ENDED, change->tid, change->tid, change->code};
        return g_hash_table_remove(tracer->pids, GINT_TO_POINTER(change->tid));
    }
    g_autofree char *status = rk_proc_read(change->tid, "status", NULL);
    *event = (RkTraceEvent){.pid = (pid_t)status_field(status, "\nTgid:", 10), .tid = change->tid};
    // A process made by clone() comes to us like a thread.
    bool is_stranger = !follows(tracer, event->pid);
    int stop = change->code;
    if (!is_stranger && (stop >> 8 == 0 ? describe_signal(status, stop, event)
                                        : stop >> 8 == PTRACE_EVENT_EXIT && describe_exit(event))) {
        tracer->held_tid = change->tid;
        tracer->held_stop = stop;
        return true;
    }
    resume(change->tid, stop, is_stranger);
    return false;
}

void rk_tracer_hand_over(RkTracer *tracer, pid_t pid)
{
    if (tracer->held_tid && rk_proc_status_number(tracer->held_tid, "Tgid") == pid) {
        resume(tracer->held_tid, SIGSTOP, true);
        tracer->held_tid = 0;
    } else {
        kill(pid, SIGSTOP);
    }
    rk_tracer_remove(tracer, pid);
}

bool rk_tracer_next(RkTracer *tracer, RkTraceEvent *event)
{
    Change change;
    // SIGKILL may have moved it on to its exit, which is news.
    if (tracer->held_tid && peek(tracer->held_tid, &change) && change.code == tracer->held_stop) {
        resume(tracer->held_tid, tracer->held_stop, false);
    }
    tracer->held_tid = 0;
    forget_signals(tracer);
    for (size_t i = 0; i < MAX_ROUTINE_STOPS; i++) {
        if (!peek(0, &change) || !change.tid) {
            return false;
        }
        if (take_change(tracer, &change, event)) {
            return true;
        }
    }
    (void)raise(SIGCHLD);
    return false;
}

void rk_tracer_remove(RkTracer *tracer, pid_t pid)
{
    int64_t deadline_us = g_get_monotonic_time() + REMOVAL_PATIENCE_US;
    bool remains = g_hash_table_remove(tracer->pids, GINT_TO_POINTER(pid));
    while (remains && g_get_monotonic_time() < deadline_us) {
        remains = false;
        g_autoptr(GArray) tids = rk_proc_list_threads(pid);
        RK_FOREACH_VALUE (const pid_t, tid, tids) {
            Change change;
            RkProcStat stat;
            if (peek(*tid, &change) && change.tid && !change.has_ended) {
                resume(*tid, change.code, true);
                remains = true; // It may have made a thread.
            } else if (ptrace(PTRACE_INTERRUPT, *tid, NULL, NULL) == 0) {
                remains |= rk_proc_stat(*tid, &stat) && stat.state != 'Z';
            }
        }
        if (remains) {
            await_change(tracer);
        }
    }
    (void)raise(SIGCHLD);
}

// Fills @stopped, and interrupts the other threads. Returns whether to wait for one of those.
static bool gather(pid_t pid, GArray *stopped, int64_t waited_us)
{
    bool waits = false;
    g_array_set_size(stopped, 0);
    g_autoptr(GArray) tids = rk_proc_list_threads(pid);
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        Change change;
        RkProcStat stat;
        if (!peek(*tid, &change) || change.has_ended) {
            continue;
        }
        if (change.tid) {
            g_array_append_val(stopped, *tid);
        } else if (ptrace(PTRACE_INTERRUPT, *tid, NULL, NULL) == 0 && !waits) {
            // One that is past its exit event will not stop again.
            waits = waited_us == 0 || (rk_proc_stat(*tid, &stat) && !stat.exiting &&
                                       (stat.state != 'D' || waited_us < RK_SLEEP_PATIENCE_US));
        }
    }
    return waits;
}

static void resume_interrupted(const GArray *stopped)
{
    RK_FOREACH_VALUE (const pid_t, tid, stopped) {
        Change change;
        if (peek(*tid, &change) && change.code >> 8 == PTRACE_EVENT_STOP) {
            resume(*tid, change.code, false);
        }
    }
}

void rk_tracer_hold(RkTracer *tracer, const GArray *pids, int64_t timeout_us, RkTracerVisit visit,
                    void *data)
{
    g_autofree bool *done = g_new0(bool, pids->len);
    g_autoptr(GArray) stopped = g_array_new(false, false, sizeof(pid_t));
    int64_t started_us = g_get_monotonic_time();
    // Never wait for one process: on a busy node each takes a turn of the scheduler to stop.
    for (int64_t waited_us = 0, remain = 1; remain;
         waited_us = g_get_monotonic_time() - started_us) {
        remain = 0;
        for (size_t i = 0; i < pids->len; i++) {
            pid_t pid = g_array_index(pids, pid_t, i);
            if (done[i] || !follows(tracer, pid)) {
                continue;
            }
            done[i] = !gather(pid, stopped, waited_us) || waited_us > timeout_us;
            if (done[i]) {
                visit(i, stopped, data);
                resume_interrupted(stopped);
            }
            remain += !done[i];
        }
        if (remain) {
            await_change(tracer);
        }
    }
    (void)raise(SIGCHLD); // For the stops that are left to rk_tracer_next().
}

typedef struct {
    GPtrArray *snapshots;
    int64_t started_us;
} Copying;

static void copy_process(size_t index, const GArray *stopped, void *data)
{
    const Copying *copying = data;
    RkSnapshot *snapshot = copying->snapshots->pdata[index];
    g_autoptr(GHashTable) copied = g_hash_table_new(NULL, NULL);
    Change change = {0};
    RK_FOREACH_VALUE (const pid_t, tid, stopped) {
        rk_snapshot_copy_stopped_thread(snapshot, *tid);
        g_hash_table_add(copied, GINT_TO_POINTER(*tid));
        peek(*tid, &change);
    }
    rk_snapshot_finish_copying(snapshot);
    g_autoptr(GArray) tids = rk_proc_list_threads(snapshot->pid);
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        RkProcStat stat;
        if (!g_hash_table_contains(copied, GINT_TO_POINTER(*tid)) && rk_proc_stat(*tid, &stat) &&
            !stat.exiting) {
            rk_snapshot_add_late_thread(snapshot, *tid,
                                        g_get_monotonic_time() - copying->started_us);
        }
    }
    if (is_group_stop(change.code)) {
        snapshot->obstacle = rk_obstacle_from_state(snapshot->pid, &(RkProcStat){.state = 'T'});
    } else if (!snapshot->obstacle.cause && snapshot->threads->len == 0) {
        snapshot->obstacle = rk_obstacle_from_state(snapshot->pid, NULL);
    }
}

bool rk_tracer_copy(RkTracer *tracer, GPtrArray *snapshots, int64_t timeout_us, GError **error)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GPtrArray) followed = g_ptr_array_new();
    GPtrArray *others = g_ptr_array_new();
    RK_FOREACH (RkSnapshot, snapshot, snapshots) {
        bool is_followed = follows(tracer, snapshot->pid) && !snapshot->obstacle.cause;
        g_ptr_array_add(is_followed ? followed : others, snapshot);
        g_array_append_vals(pids, &snapshot->pid, is_followed);
    }
    rk_tracer_hold(tracer, pids, timeout_us, copy_process,
                   &(Copying){followed, g_get_monotonic_time()});
    if (others->len && !rk_pause_and_copy(others, timeout_us, error)) {
        return false;
    }
    g_ptr_array_unref(others);
    (void)raise(SIGCHLD);
    return true;
}
