#include "rank/mpi_check/comms.h"

#include "rank/mpi_check/handles.h"
#include "rank/mpi_check/trace.h"

#include <string.h>

enum {
    WORLD_ID = 1,
    SELF_ID = 2,
    MAX_RUNS = (RK_TRACE_RECORD_BYTES - sizeof(RkTraceContext)) / sizeof(RkTraceRanks),
};

/** Ranks of MPI_COMM_WORLD. One of another job is negative. */
typedef struct {
    int count;
    int *ranks;
} Members;

// The ranks that MPI_Comm_spawn has started cannot be told from those of another such call.
static bool is_spawned;

static Members list_members(int (*get_group)(RkWord, RkWord *), RkWord comm)
{
    const RkAbi *abi = &rk_mpi.abi;
    RkWord group = 0;
    int count = 0;
    if (get_group(comm, &group) != 0) {
        return (Members){0};
    }
    abi->group_size(group, &count);
    int *own = calloc(count + 1, sizeof *own), *ranks = calloc(count + 1, sizeof *ranks);
    for (int i = 0; own && i < count; i++) {
        own[i] = i;
    }
    bool ok = own && ranks &&
              abi->group_translate_ranks(group, count, own, rk_mpi.world_group, ranks) == 0;
    abi->group_free(&group);
    free(own);
    return (Members){ok ? count : 0, ranks};
}

// Returns the sum of the members, or 0 if they cannot be traced. The draft then has their context.
static uint64_t draft_context(const Members groups[2], size_t *bytes)
{
    RkTraceContext *context = rk_trace_draft();
    *context = (RkTraceContext){0};
    uint64_t sum = 0;
    int position = 0;
    for (const Members *group = groups; group < groups + 2; group++) {
        for (int i = 0; i < group->count; i++, position++) {
            int rank = group->ranks[i];
            RkTraceRanks *run = context->n_runs ? &context->members[context->n_runs - 1] : NULL;
            if (rank < 0 || is_spawned || context->n_runs == MAX_RUNS) {
                return 0;
            }
            if (run && (run->count == 1 || rank == run->first + run->count * run->stride)) {
                run->stride = run->count == 1 ? rank - run->first : run->stride;
                run->count++;
            } else {
                context->members[context->n_runs++] = (RkTraceRanks){rank, 1, 1};
            }
            context->position = rank == rk_mpi.rank ? position : context->position;
            sum = rk_mix(sum, rank);
        }
    }
    *bytes = sizeof *context + context->n_runs * sizeof *context->members;
    return sum;
}

// The members of a communicator that has no one parent count how often they have made such a one.
static uint64_t count_creation(uint64_t key)
{
    static RkTable counts;
    uintptr_t count = (uintptr_t)rk_table_get(&counts, key) + 1;
    return rk_table_set(&counts, key, (void *)count) ? rk_mix(key, count) : 0;
}

// The id is @origin mixed with the members. An intercommunicator's groups are in the same order on
// both sides.
static RkComm *make_comm(Members local, Members remote, uint64_t origin, bool is_parentless)
{
    Members named = remote.count ? remote : local;
    RkComm *comm = rk_shared_hold(calloc(1, sizeof *comm));
    RkPeer *peers = calloc(named.count + 1, sizeof *peers);
    if (!comm || !peers || !local.count) {
        free(comm);
        free(peers);
        return NULL;
    }
    comm->peers = comm->shared.array = peers;
    comm->n_peers = named.count;
    comm->is_inter = remote.count;
    for (int i = 0; i < named.count; i++) {
        peers[i].world_rank = named.ranks[i];
    }
    while (comm->rank < local.count && local.ranks[comm->rank] != rk_mpi.rank) {
        comm->rank++;
    }
    bool is_first = !remote.count || local.ranks[0] < remote.ranks[0];
    comm->n_members = local.count + remote.count;
    comm->first_peer = remote.count && is_first ? local.count : 0;
    size_t bytes = 0;
    uint64_t sum =
        draft_context((Members[]){is_first ? local : remote, is_first ? remote : local}, &bytes);
    comm->id = sum && origin ? rk_mix(origin, sum) : 0;
    comm->id = comm->id && is_parentless ? count_creation(comm->id) : comm->id;
    if (comm->id) {
        ((RkTraceContext *)rk_trace_draft())->id = comm->id;
        rk_trace_commit(RK_TRACE_CONTEXT, 0, bytes);
    }
    return comm;
}

static RkComm *ask_about(RkWord handle, uint64_t origin, bool is_parentless)
{
    int is_inter = 0;
    rk_mpi.abi.comm_test_inter(handle, &is_inter);
    Members local = list_members(rk_mpi.abi.comm_group, handle);
    Members remote = is_inter ? list_members(rk_mpi.abi.comm_remote_group, handle) : (Members){0};
    RkComm *comm =
        !is_inter || remote.count ? make_comm(local, remote, origin, is_parentless) : NULL;
    free(local.ranks);
    free(remote.ranks);
    return comm;
}

void rk_comms_start(void)
{
    const RkAbi *abi = &rk_mpi.abi;
    RkWord parent = 0;
    is_spawned = abi->comm_get_parent(&parent) == 0 && parent != abi->comm_null;
    if (is_spawned) {
        rk_trace_step(RK_TRACE_GAP, 0, 0, 0);
    }
    RkHandle *world = rk_handles_add('c', abi->comm_world, 0);
    RkHandle *self = rk_handles_add('c', abi->comm_self, 0);
    if (world && self) {
        world->details = ask_about(abi->comm_world, WORLD_ID, false);
        self->details = ask_about(abi->comm_self, SELF_ID, false);
    }
}

// Threads that make communicators of the same members at once must give different tags. But the tag
// of MPI_Intercomm_create counts only at the leaders, so there only the order tells them apart.
static uint64_t find_origin(const RkMpiCall *call)
{
    const RkCall *row = call->row;
    if (row->parentless) {
        bool has_leaders = rk_function_is(call->function, "Intercomm_create");
        if (has_leaders && call->is_concurrent) {
            rk_trace_step(RK_TRACE_GAP, 0, 0, 0);
        }
        uint64_t origin = rk_mix(row->id, row->tag && !has_leaders ? rk_int_at(call, row->tag) : 0);
        for (const char *text = row->text ? (const char *)call->args[row->text] : ""; *text;
             text++) {
            origin = rk_mix(origin, *text);
        }
        return origin;
    }
    return call->comm && call->comm->id && row->family == RK_FAMILY_COLLECTIVE
               ? rk_mix(call->comm->id, call->turn)
               : 0;
}

// The communicator of MPI_Comm_idup may not be asked about yet, so its parent is.
RkComm *rk_comms_add(RkMpiCall *call, char kind, RkWord handle)
{
    const RkCall *row = call->row;
    RkHandle *known = rk_handles_find(kind, handle);
    if (known) {
        known->details = ask_about(row->same_members ? rk_handle_at(call, row->comm) : handle,
                                   find_origin(call), row->parentless);
    }
    return known ? known->details : NULL;
}

void rk_comms_end(const RkComm *comm)
{
    if (comm->id) {
        rk_trace_add(RK_TRACE_CONTEXT_END, 0, &(RkTraceContext){comm->id}, sizeof(RkTraceContext));
    }
}
