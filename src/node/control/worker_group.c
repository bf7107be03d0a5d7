#include "node/control/worker_group.h"

typedef struct {
    GPtrArray *workers;
    RkUnfollowedChildren unfollowed;
} Group;

static void group_clear(void *data)
{
    Group *group = data;
    g_ptr_array_unref(group->workers);
    g_ptr_array_unref(group->unfollowed.programs);
}

static Group *group_of(const RkInferior *rank)
{
    static const RkInferiorPart part = {sizeof(Group), group_clear};
    Group *group = rk_inferior_part(rank, &part);
    if (!group->workers) {
        group->workers = g_ptr_array_new();
        group->unfollowed.programs = g_ptr_array_new();
    }
    return group;
}

const GPtrArray *rk_workers_list(const RkInferior *rank)
{
    return group_of(rank)->workers;
}

void rk_workers_add(RkInferior *worker)
{
    g_ptr_array_add(group_of(worker->rank_process)->workers, worker);
}

void rk_workers_remove(RkInferior *worker)
{
    g_ptr_array_remove(group_of(worker->rank_process)->workers, worker);
}

RkUnfollowedChildren *rk_workers_unfollowed(const RkInferior *rank)
{
    return &group_of(rank)->unfollowed;
}
