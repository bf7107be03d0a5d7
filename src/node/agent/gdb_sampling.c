#include "node/agent/gdb_sampling.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/gpu_threads.h"
#include "node/control/python_link.h"
#include "node/control/thread_snapshots.h"
#include "node/control/workers.h"
#include "node/stacks/traceback.h"

// For a gdb that is busy with something else. Its ranks are then missing from the sample.
#define LOCK_PATIENCE_US (20 * G_TIME_SPAN_SECOND)

typedef struct {
    RkDebugState *state;
    const GPtrArray *snapshots;
} Sampling;

static bool take_lock(RkInstance *instance)
{
    return rk_lock_try(&instance->lock, g_get_monotonic_time() + LOCK_PATIENCE_US);
}

static void copy_from_gdb(void *item, void *data)
{
    RkInstance *instance = item;
    const Sampling *sampling = data;
    RkPool *pool = sampling->state->pool;
    bool has_lock = take_lock(instance);
    g_autoptr(GPtrArray) inferiors = g_ptr_array_new(), snapshots = g_ptr_array_new();
    RK_FOREACH (RkSnapshot, snapshot, sampling->snapshots) {
        if (rk_pool_find(pool, snapshot->pid)->instance != instance) {
            continue;
        }
        RkInferior *inferior = has_lock ? rk_snapshot_find_inferior(pool, snapshot) : NULL;
        if (inferior) {
            g_ptr_array_add(inferiors, inferior);
            g_ptr_array_add(snapshots, snapshot);
        } else if (!has_lock) {
            snapshot->obstacle = (RkObstacle){
                RK_UNREACHED_TIMEOUT, rk_text_intern("its gdb is busy with an earlier command")};
        }
    }
    if (has_lock) {
        rk_snapshots_copy_inferiors(inferiors, snapshots);
        rk_gdb_tasks_catch_up(sampling->state->tasks, instance);
        rk_lock_release(&instance->lock);
    }
}

static void copy_threads(GPtrArray *snapshots, void *data)
{
    RkDebugState *state = data;
    g_autoptr(GPtrArray) instances = g_ptr_array_new(), traced = g_ptr_array_new();
    RK_FOREACH (RkSnapshot, snapshot, snapshots) {
        const RkInferior *inferior = rk_snapshot_find_inferior(state->pool, snapshot);
        if (inferior) {
            g_ptr_array_add(traced, snapshot);
        }
        if (inferior && !g_ptr_array_find(instances, inferior->instance, NULL)) {
            g_ptr_array_add(instances, inferior->instance);
        }
    }
    rk_task_for_each(instances, copy_from_gdb, &(Sampling){state, traced});
}

static RkDeviceStacks read_device(pid_t pid, void *state)
{
    RkInferior *inferior = rk_pool_find(((RkDebugState *)state)->pool, pid);
    bool has_gpu = inferior && inferior->backend && inferior->backend->gpu;
    G_GNUC_UNUSED g_autoptr(RkLock) held =
        has_gpu && take_lock(inferior->instance) ? &inferior->instance->lock : NULL;
    return rk_gpu_read_stacks(held ? inferior : NULL);
}

// While a rank's worker process is stopped, the worker's stacks are shown for the rank.
static pid_t find_stand_in(pid_t pid, void *state)
{
    RkInferior *rank_process = rk_pool_find(((RkDebugState *)state)->pool, pid);
    const RkInferior *current = rank_process ? rk_workers_find_current(rank_process) : NULL;
    return current && current->state == RK_STOPPED ? current->pid : pid;
}

// The run's agent has had the messages of a job that it handed over, and nobody has a worker's.
static GPtrArray *read_tracebacks(pid_t pid, void *state)
{
    const RkInferior *inferior =
        rk_pool_find(((RkDebugState *)state)->pool, find_stand_in(pid, state));
    return inferior ? rk_tracebacks_read_kept(inferior->pid, rk_python_exception_hook(inferior))
                    : NULL;
}

void rk_job_reader_use_gdbs(RkJobReader *job_reader, RkDebugState *state)
{
    job_reader->copy = copy_threads;
    job_reader->find_stand_in = find_stand_in;
    job_reader->read_device = read_device;
    job_reader->read_tracebacks = read_tracebacks;
    job_reader->copy_data = state;
}
