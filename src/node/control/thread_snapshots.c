#include "node/control/thread_snapshots.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/inspect_ops.h"
#include "node/control/reversing.h"
#include "node/control/run_control.h"
#include "node/control/stops.h"
#include "node/target/sleeping_thread.h"

RkInferior *rk_snapshot_find_inferior(const RkPool *pool, RkSnapshot *snapshot)
{
    RkInferior *inferior = rk_pool_find(pool, snapshot->pid);
    // A pause would break the search off.
    if (inferior && rk_reversing_is_under_way(inferior)) {
        snapshot->obstacle =
            (RkObstacle){RK_UNREACHED_TIMEOUT, rk_text_intern("is running backwards")};
        return NULL;
    }
    if (inferior && (inferior->state == RK_RUNNING || inferior->state == RK_STOPPED)) {
        snapshot->obstacle = (RkObstacle){0};
        return inferior;
    }
    if (!snapshot->obstacle.cause) {
        rk_snapshot_copy_without_pause(snapshot);
    }
    return NULL;
}

// The past of a replay is in another process. Its debugger has no other inferior.
static void read_from_fork(RkSnapshot *snapshot, pid_t pid)
{
    rk_maps_free(snapshot->maps);
    rk_memory_free(snapshot->memory);
    snapshot->live_tid = pid;
    snapshot->maps = rk_maps_read(pid);
    snapshot->memory = rk_memory_new(pid);
}

void rk_snapshots_copy_inferiors(const GPtrArray *inferiors, const GPtrArray *snapshots)
{
    if (inferiors->len == 0) {
        return;
    }
    const RkInferior *first = inferiors->pdata[0];
    rk_inferiors_pause(inferiors);
    if (first->shown_pid != first->pid) {
        read_from_fork(snapshots->pdata[0], first->shown_pid);
    }
    first->backend->inspect->copy_threads(inferiors, snapshots);
    RK_FOREACH (RkSnapshot, snapshot, snapshots) {
        rk_snapshot_finish_copying(snapshot);
    }
    // Deadlock detection compares several samples, and the ranks must run between them.
    rk_stops_settle(inferiors);
    first->backend->inspect->synchronise(inferiors);
}
