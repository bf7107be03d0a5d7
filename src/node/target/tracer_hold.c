/* The part of tracer.h that stops whole processes, to read them. */
#include "common/base/scoped.h"
#include "node/target/pause.h"
#include "node/target/sleeping_thread.h"
#include "node/target/tracer_internal.h"

static bool has_thread(const RkSnapshot *snapshot, pid_t tid)
{
    RK_FOREACH_VALUE (const RkThread, thread, snapshot->threads) {
        if (thread->tid == tid) {
            return true;
        }
    }
    return false;
}

// Returns whether to wait for the thread's stop.
static bool interrupt(RkTracee *tracee, pid_t tid, int64_t waited_us)
{
    RkProcStat stat;
    // One that is past its exit event will not stop again.
    return rk_tracee_interrupt(tracee, tid) &&
           (waited_us == 0 || (rk_proc_stat(tid, &stat) && !stat.exiting &&
                               (stat.state != 'D' || waited_us < RK_SLEEP_PATIENCE_US)));
}

// Lists the stopped threads in @stopped, and interrupts the others. Returns whether one of those
// must be waited for. With a @snapshot, a thread whose system call a stop would disturb is not
// interrupted, but copied asleep once the others have stopped.
static bool collect_stopped(RkTracee *tracee, RkSnapshot *snapshot, GArray *stopped,
                            int64_t waited_us)
{
    bool waits = false;
    g_autoptr(GArray) asleep = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tids = rk_proc_list_threads(tracee->pid);
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        RkThreadChange change;
        if (rk_thread_peek(*tid, &change) && change.tid) {
            g_array_append_vals(stopped, tid, !change.has_ended);
        } else if (snapshot && has_thread(snapshot, *tid)) {
            continue;
        } else if (snapshot && rk_thread_must_not_wake(tracee->pid, *tid)) {
            g_array_append_val(asleep, *tid);
        } else {
            waits |= interrupt(tracee, *tid, waited_us);
        }
    }
    RK_FOREACH_VALUE (const pid_t, tid, asleep) {
        if (!waits || waited_us > RK_SLEEP_PATIENCE_US / 2) {
            waits |= !rk_snapshot_copy_sleeping_thread(snapshot, *tid);
        }
    }
    return waits;
}

static void resume_interrupted(RkTracer *tracer, RkTracee *tracee, const GArray *stopped)
{
    RK_FOREACH_VALUE (const pid_t, tid, stopped) {
        RkThreadChange change;
        if (rk_thread_peek(*tid, &change) && change.code >> 8 == PTRACE_EVENT_STOP) {
            rk_tracer_resume(tracer, tracee, *tid, change.code, RK_SIGNAL_UNHANDLED);
        }
    }
}

// @snapshots is empty, or has one for each process.
static void hold(RkTracer *tracer, const GArray *pids, const GPtrArray *snapshots,
                 int64_t timeout_us, RkTracerVisit visit, void *data)
{
    g_autofree bool *done = g_new0(bool, pids->len);
    int64_t started_us = g_get_monotonic_time();
    // All processes are interrupted before any is waited for: on a busy node each stops only when
    // the scheduler next runs it.
    for (int64_t waited_us = 0, remain = 1; remain;
         waited_us = g_get_monotonic_time() - started_us) {
        remain = 0;
        for (size_t i = 0; i < pids->len; i++) {
            RkTracee *tracee = rk_tracer_find(tracer, g_array_index(pids, pid_t, i));
            if (done[i] || !tracee) {
                continue;
            }
            g_autoptr(GArray) stopped = g_array_new(false, false, sizeof(pid_t));
            if (!collect_stopped(tracee, i < snapshots->len ? snapshots->pdata[i] : NULL, stopped,
                                 waited_us) ||
                waited_us > timeout_us) {
                visit(i, stopped, data);
                resume_interrupted(tracer, tracee, stopped);
                done[i] = true;
            }
            remain += !done[i];
        }
        if (remain) {
            rk_tracer_await_change(tracer);
        }
    }
    (void)raise(SIGCHLD); // For the stops that are left to rk_tracer_next().
}

void rk_tracer_hold(RkTracer *tracer, const GArray *pids, int64_t timeout_us, RkTracerVisit visit,
                    void *data)
{
    g_autoptr(GPtrArray) no_snapshots = g_ptr_array_new();
    hold(tracer, pids, no_snapshots, timeout_us, visit, data);
}

typedef struct {
    GPtrArray *snapshots;
    int64_t started_us;
} Copying;

static void copy_process(size_t index, const GArray *stopped, void *data)
{
    const Copying *copying = data;
    RkSnapshot *snapshot = copying->snapshots->pdata[index];
    RkThreadChange change = {0};
    RK_FOREACH_VALUE (const pid_t, tid, stopped) {
        if (!has_thread(snapshot, *tid)) {
            rk_snapshot_copy_stopped_thread(snapshot, *tid);
        }
        rk_thread_peek(*tid, &change);
    }
    rk_snapshot_finish_copying(snapshot);
    g_autoptr(GArray) tids = rk_proc_list_threads(snapshot->pid);
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        RkProcStat stat;
        if (!has_thread(snapshot, *tid) && rk_proc_stat(*tid, &stat) && !stat.exiting) {
            rk_snapshot_add_late_thread(snapshot, *tid,
                                        g_get_monotonic_time() - copying->started_us);
        }
    }
    if (rk_stop_is_group_stop(change.code)) {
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
        bool is_followed = rk_tracer_find(tracer, snapshot->pid) && !snapshot->obstacle.cause;
        g_ptr_array_add(is_followed ? followed : others, snapshot);
        g_array_append_vals(pids, &snapshot->pid, is_followed);
    }
    hold(tracer, pids, followed, timeout_us, copy_process,
         &(Copying){followed, g_get_monotonic_time()});
    if (others->len && !rk_pause_and_copy(others, timeout_us, error)) {
        return false;
    }
    g_ptr_array_unref(others);
    (void)raise(SIGCHLD);
    return true;
}
