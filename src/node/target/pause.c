#include "node/target/pause.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "node/target/call_restart.h"
#include "node/target/sleeping_thread.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

// How long stopped threads are held so that their whole process is seen at one moment.
#define HOLD_US (50 * G_TIME_SPAN_MILLISECOND)
#define WATCHDOG_MARGIN_S 10

typedef enum {
    ASLEEP, // In a call that a stop would break off. It is not traced.
    INTERRUPTED,
    STOPPED,
    RELEASED,
} TraceeState;

typedef struct {
    pid_t tid;
    TraceeState state;
    int signal; // One that it was about to take when it stopped.
} Tracee;

typedef struct {
    RkSnapshot *snapshot;
    GArray *tracees;
    GHashTable *seen;
    GArray *withheld; // pid_t: other threads that the kernel did not let us have.
    int64_t started_us;
    bool refused;
} Pause;

typedef struct {
    GPtrArray *snapshots;
    int64_t timeout_us;
} Request;

static Tracee *tracee_at(const Pause *pause, size_t index)
{
    return &g_array_index(pause->tracees, Tracee, index);
}

static void interrupt(Pause *pause, Tracee *tracee)
{
    // Not PTRACE_ATTACH: its SIGSTOP would outlive us. Not PTRACE_O_EXITKILL either.
    tracee->state = ptrace(PTRACE_SEIZE, tracee->tid, NULL, NULL) == 0 ? INTERRUPTED : RELEASED;
    if (tracee->state == INTERRUPTED) {
        ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
    } else if (tracee->tid == pause->snapshot->live_tid && errno != ESRCH) {
        pause->refused = true;
    } else if (errno != ESRCH) {
        g_array_append_val(pause->withheld, tracee->tid);
    }
}

// Returns whether there was a new thread.
static bool interrupt_new_threads(Pause *pause)
{
    pid_t pid = pause->snapshot->pid;
    g_autoptr(GArray) tids = rk_proc_list_threads(pid);
    size_t known = pause->tracees->len;
    for (size_t i = 0; i < tids->len && !pause->refused; i++) {
        Tracee tracee = {.tid = g_array_index(tids, pid_t, i), .state = ASLEEP};
        if (!g_hash_table_add(pause->seen, GINT_TO_POINTER(tracee.tid))) {
            continue;
        }
        // A sleeping thread that has another tracer is seized too, so that the kernel's refusal
        // gets reported.
        if (!rk_thread_must_not_wake(pid, tracee.tid) ||
            rk_proc_status_number(tracee.tid, "TracerPid") != 0) {
            interrupt(pause, &tracee);
        }
        g_array_append_vals(pause->tracees, &tracee, tracee.state != RELEASED);
    }
    return pause->tracees->len > known;
}

static void poll_tracee(pid_t pid, Tracee *tracee)
{
    // WNOWAIT, because collecting a stop discards its signal if we die before we pass it on.
    siginfo_t info = {0};
    if (waitid(P_PID, tracee->tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
        tracee->state = RELEASED; // Another thread's exec took its place.
    } else if (info.si_pid && info.si_code == CLD_TRAPPED) {
        tracee->state = STOPPED;
        tracee->signal = rk_stop_signal(info.si_status);
        // It was running a moment ago, so its call has only just begun.
        rk_call_restart(pid, tracee->tid, info.si_status);
    } else if (info.si_pid) {
        // The kernel reports a tracee's exit to its parent only after the tracer has collected it.
        waitid(P_PID, tracee->tid, &info, WEXITED | WNOHANG | __WALL);
        tracee->state = RELEASED;
    }
}

static size_t count_tracees(const Pause *pause, TraceeState state)
{
    size_t count = 0;
    for (size_t i = 0; i < pause->tracees->len; i++) {
        count += tracee_at(pause, i)->state == state;
    }
    return count;
}

static void copy_and_release(Pause *pause)
{
    for (size_t i = 0; i < pause->tracees->len; i++) {
        Tracee *tracee = tracee_at(pause, i);
        if (tracee->state == STOPPED) {
            rk_snapshot_copy_stopped_thread(pause->snapshot, tracee->tid);
        } else if (tracee->state == ASLEEP) {
            tracee->state = RELEASED;
            if (!rk_snapshot_copy_sleeping_thread(pause->snapshot, tracee->tid)) {
                interrupt(pause, tracee);
            }
        }
    }
    rk_snapshot_finish_copying(pause->snapshot);
    for (size_t i = 0; i < pause->tracees->len; i++) {
        Tracee *tracee = tracee_at(pause, i);
        if (tracee->state == STOPPED) {
            // If it was killed meanwhile, its exit is still to be collected.
            bool detached =
                ptrace(PTRACE_DETACH, tracee->tid, NULL, GINT_TO_POINTER(tracee->signal)) == 0;
            tracee->state = detached ? RELEASED : INTERRUPTED;
        }
    }
}

// Returns whether all threads of the process have been copied and released.
static bool advance(Pause *pause)
{
    for (size_t i = 0; i < pause->tracees->len; i++) {
        if (tracee_at(pause, i)->state == INTERRUPTED) {
            poll_tracee(pause->snapshot->pid, tracee_at(pause, i));
        }
    }
    bool is_overdue = g_get_monotonic_time() > pause->started_us + HOLD_US;
    if (count_tracees(pause, STOPPED) + count_tracees(pause, ASLEEP) > 0 &&
        (is_overdue || (count_tracees(pause, INTERRUPTED) == 0 && !interrupt_new_threads(pause)))) {
        copy_and_release(pause);
    }
    return count_tracees(pause, RELEASED) == pause->tracees->len;
}

static void pause_finish(gpointer data)
{
    g_autofree Pause *pause = data;
    RkSnapshot *snapshot = pause->snapshot;
    copy_and_release(pause);
    for (size_t i = 0; i < pause->tracees->len; i++) {
        if (tracee_at(pause, i)->state != RELEASED) {
            rk_snapshot_add_late_thread(snapshot, tracee_at(pause, i)->tid,
                                        g_get_monotonic_time() - pause->started_us);
        }
    }
    if (!snapshot->obstacle.cause && (pause->refused || snapshot->threads->len == 0)) {
        snapshot->obstacle = rk_obstacle_from_refusal(snapshot->pid);
    }
    RK_FOREACH_VALUE (const pid_t, tid, pause->withheld) {
        // A thread that has just ended is refused too, and is no loss.
        RkObstacle obstacle = rk_obstacle_from_tracer(snapshot->pid, *tid);
        if (obstacle.cause) {
            rk_snapshot_add_unread_thread(snapshot, *tid, obstacle.reason);
        }
    }
    g_array_unref(pause->withheld);
    g_array_unref(pause->tracees);
    g_hash_table_unref(pause->seen);
}

static void advance_all(GPtrArray *pauses)
{
    for (size_t i = pauses->len; i-- > 0;) {
        if (advance(pauses->pdata[i])) {
            g_ptr_array_remove_index_fast(pauses, i);
        }
    }
}

static bool only_sleepers_remain(const GPtrArray *pauses)
{
    RK_FOREACH (const Pause, pause, pauses) {
        if (g_get_monotonic_time() < pause->started_us + RK_SLEEP_PATIENCE_US) {
            return false;
        }
        for (size_t i = 0; i < pause->tracees->len; i++) {
            RkProcStat stat;
            if (tracee_at(pause, i)->state != RELEASED &&
                rk_proc_stat(tracee_at(pause, i)->tid, &stat) && stat.state != 'D') {
                return false;
            }
        }
    }
    return true;
}

// Runs in a thread of its own. A tracee that never stops cannot be detached, and would freeze when
// it wakes; only the end of the tracing thread frees it.
static void *run_tracer(void *data)
{
    const Request *request = data;
    g_autoptr(GPtrArray) pauses = g_ptr_array_new_with_free_func(pause_finish);
    RK_FOREACH (RkSnapshot, snapshot, request->snapshots) {
        if (snapshot->obstacle.cause) {
            continue;
        }
        Pause *pause = g_new(Pause, 1);
        *pause = (Pause){snapshot, g_array_new(false, false, sizeof(Tracee)),
                         g_hash_table_new(NULL, NULL), g_array_new(false, false, sizeof(pid_t)),
                         g_get_monotonic_time()};
        g_ptr_array_add(pauses, pause);
        // All processes are interrupted before any is waited for: on a busy node each stops only
        // when the scheduler next runs it.
        interrupt_new_threads(pause);
        advance_all(pauses);
    }
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGCHLD);
    int64_t deadline_us = g_get_monotonic_time() + request->timeout_us;
    while (g_get_monotonic_time() < deadline_us && !only_sleepers_remain(pauses)) {
        sigtimedwait(&stops, NULL, &(struct timespec){.tv_nsec = HOLD_US * 1000 / 10});
        advance_all(pauses);
    }
    return NULL;
}

bool rk_pause_and_copy(GPtrArray *snapshots, int64_t timeout_us, GError **error)
{
    sigset_t stops, previous;
    sigemptyset(&stops);
    sigaddset(&stops, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &stops, &previous);

    Request *request = g_new(Request, 1);
    *request = (Request){snapshots, timeout_us};
    pthread_t tracer;
    if ((errno = pthread_create(&tracer, NULL, run_tracer, request))) {
        rk_fail_errno(error, "cannot start a thread; check `ulimit -u` and the cgroup's pids.max");
        g_free(request);
        pthread_sigmask(SIG_SETMASK, &previous, NULL);
        return false;
    }
    struct timespec limit = {.tv_sec = (g_get_real_time() + timeout_us) / G_USEC_PER_SEC +
                                       WATCHDOG_MARGIN_S + snapshots->len / 10};
    if (pthread_timedjoin_np(tracer, NULL, &limit) != 0) {
        return rk_fail(error, RK_ERROR_TIMEOUT,
                       "the kernel did not return from reading a rank, so all were let go; check "
                       "the node's file systems, or leave that rank out with --ranks");
    }
    g_free(request);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return true;
}
