#include "node/watch/worker_fault.h"

#include "common/base/scoped.h"
#include "node/runtimes/waiter.h"

#define STOP_PATIENCE_US G_TIME_SPAN_SECOND

enum {
    ALWAYS_READ = 8,
    TIME_SHARE = 200, // After those, reading takes at most this fraction of the time.
};

static void read_place(RkTracer *tracer, RkStackReader *reader, pid_t pid, pid_t tid)
{
    RkSnapshot *snapshot = rk_snapshot_prepare(pid);
    g_autoptr(GPtrArray) snapshots = rk_list_from((const void *[]){snapshot}, 1);
    rk_stack_reader_prepare(reader, snapshot, false);
    if (!rk_tracer_copy(tracer, snapshots, STOP_PATIENCE_US, NULL)) {
        return; // The tracer may still write to the snapshot, so it is not freed.
    }
    g_autoptr(RkReport) report = rk_report_new();
    g_autoptr(GArray) waiters = g_array_new(false, false, sizeof(RkWaiter));
    rk_stack_reader_read(reader, snapshot, &(RkSubject){.child = true, .waiters = waiters}, report);
    RK_FOREACH_VALUE (const RkWaiter, waiter, waiters) {
        if (waiter->tid == tid) {
            rk_child_log_add_fault(rk_stack_reader_child_log(reader), pid, &waiter->place);
        }
    }
    rk_snapshot_free(snapshot);
}

void rk_worker_fault_read(RkWorkerFaultBudget *budget, RkTracer *tracer, RkStackReader *reader,
                          pid_t pid, pid_t tid)
{
    int64_t started_us = g_get_monotonic_time();
    if (budget->count >= ALWAYS_READ && started_us < budget->next_us) {
        return;
    }
    read_place(tracer, reader, pid, tid);
    budget->count++;
    budget->next_us = started_us + TIME_SHARE * (g_get_monotonic_time() - started_us);
}
