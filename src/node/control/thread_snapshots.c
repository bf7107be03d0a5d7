#include "node/control/thread_snapshots.h"

#include "common/base/scoped.h"
#include "node/backend/inspect_ops.h"
#include "node/control/run_control.h"
#include "node/control/stops.h"
#include "node/target/sleeping_thread.h"

RkInferior *rk_snapshot_find_inferior(const RkPool *pool, RkSnapshot *snapshot)
{
    RkInferior *inferior = rk_pool_find(pool, snapshot->pid);
    if (inferior && (inferior->state == RK_RUNNING || inferior->state == RK_STOPPED)) {
        snapshot->obstacle = (RkObstacle){0};
        return inferior;
    }
    if (!snapshot->obstacle.cause) {
        rk_snapshot_copy_without_pause(snapshot);
    }
    return NULL;
}

void rk_snapshots_copy_inferiors(const GPtrArray *inferiors, const GPtrArray *snapshots)
{
    if (inferiors->len == 0) {
        return;
    }
    const RkInferior *first = inferiors->pdata[0];
    rk_inferiors_pause(inferiors);
    first->backend->inspect->copy_threads(inferiors, snapshots);
    RK_FOREACH (RkSnapshot, snapshot, snapshots) {
        rk_snapshot_finish_copying(snapshot);
    }
    // Deadlock detection compares several samples, and the ranks must run between them.
    rk_stops_settle(inferiors);
    first->backend->inspect->synchronise(inferiors);
}
