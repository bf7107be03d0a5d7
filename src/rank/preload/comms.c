#include "rank/preload/comms.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PARENTLESS = 4096,
    // sweep() goes through every table, so it waits until it can free this many channels.
    CHANNELS_WORTH_A_SWEEP = RK_LEDGER_TAGGED_CHANNELS / 8,
};

/** The ranks of a new communicator. Of an intercommunicator, the remote ones come first. */
typedef struct {
    RkLedgerRun runs[RK_LEDGER_RUNS];
    uint32_t n_runs;
    int rank, peers, inter;
    uint64_t hash; /* Equal on all its ranks. */
} Members;

RkSlots rk_comm_slots = RK_SLOTS(RK_LEDGER_COMMS);
RkSlots rk_channel_slots = RK_SLOTS(RK_LEDGER_CHANNELS);
RkSlots rk_tally_slots = RK_SLOTS(RK_LEDGER_TALLIES);

RkLastComm rk_last_comm = {.slot = RK_NO_SLOT};

static struct {
    bool retired;
    uint32_t channels;
} states[RK_LEDGER_COMMS];
static uint32_t retired_comms, retired_channels;

// How often each combination of ranks and tag has made a communicator without a parent.
static RkSlots parentless_slots = RK_SLOTS(MAX_PARENTLESS);
static uint64_t parentless_counts[MAX_PARENTLESS];

// SplitMix64's finaliser.
static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = hash * UINT64_C(0x9e3779b97f4a7c15) + value + 1;
    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
    return hash ^ hash >> 31;
}

// Drops the freed communicators that no operation uses any more, with their counts.
static void sweep(void)
{
    RkLedgerPage *page = rk_recorder.page;
    bool in_use[RK_LEDGER_COMMS] = {0};
    for (uint32_t i = 0; i < page->header.n_requests; i++) {
        in_use[page->requests[i].op.comm] |= page->requests[i].op.kind > RK_OP_UNKNOWN;
    }
    for (uint32_t i = 0; i < 2 * page->header.n_threads; i++) {
        const RkLedgerThread *thread = &page->threads[i / 2];
        in_use[thread->ops[i % 2].comm] |= thread->call && thread->ops[i % 2].kind > RK_OP_UNKNOWN;
    }
    for (int i = 0; i < (int)rk_channel_slots.touched; i++) {
        RkLedgerChannel *channel = &page->channels[i];
        if (channel->used && states[channel->comm].retired && !in_use[channel->comm]) {
            rk_slots_unlink(&rk_channel_slots, i);
            rk_slots_release(&rk_channel_slots, i);
            *channel = (RkLedgerChannel){0};
        }
    }
    for (int i = 0; i < (int)rk_tally_slots.touched; i++) {
        RkLedgerSeries *tally = &page->tallies[i];
        if (tally->times && states[tally->op.comm].retired && !in_use[tally->op.comm]) {
            rk_slots_unlink(&rk_tally_slots, i);
            rk_slots_release(&rk_tally_slots, i);
            tally->times = 0;
        }
    }
    for (int i = 0; i < (int)rk_comm_slots.touched; i++) {
        if (states[i].retired && !in_use[i]) {
            rk_slots_release(&rk_comm_slots, i);
            page->comms[i].id = 0;
            states[i].retired = false;
            states[i].channels = 0;
            retired_comms--;
        }
    }
    retired_channels = 0;
}

RkLedgerChannel *rk_comms_add_channel(int comm, int peer, int tag)
{
    static RkLedgerChannel uncounted;
    RkLedgerPage *page = rk_recorder.page;
    if (rk_channel_slots.taken >= RK_LEDGER_TAGGED_CHANNELS &&
        retired_channels >= CHANNELS_WORTH_A_SWEEP) {
        sweep();
    }
    // A program that uses its step number as the tag would fill any table. Once this one is full,
    // new tags share a channel, so the total per peer stays exact.
    tag = rk_channel_slots.taken < RK_LEDGER_TAGGED_CHANNELS ? tag : RK_OTHER_TAGS;
    uint64_t key = rk_channel_key(comm, peer, tag);
    int slot = rk_slots_find(&rk_channel_slots, key);
    if (slot >= 0) {
        return &page->channels[slot];
    }
    slot = rk_slots_take(&rk_channel_slots, key);
    if (slot < 0) {
        page->comms[comm].gaps |= RK_GAP_OVERFLOW;
        return &uncounted;
    }
    // A window's tags mean different things, so they cannot be counted together.
    if (tag == RK_OTHER_TAGS && page->comms[comm].kind == RK_COMM_WINDOW) {
        page->comms[comm].gaps |= RK_GAP_OVERFLOW;
    }
    states[comm].channels++;
    page->header.n_channels = rk_channel_slots.touched;
    page->channels[slot] = (RkLedgerChannel){.comm = comm, .peer = peer, .tag = tag, .used = true};
    return &page->channels[slot];
}

void rk_comms_look_up(uint64_t key)
{
    int slot = rk_slots_find(&rk_comm_slots, key);
    rk_last_comm = (RkLastComm){key, slot, slot >= 0 ? rk_recorder.page->comms[slot].peers : 0};
}

static void retire(int comm)
{
    if (comm >= 0) {
        rk_slots_unlink(&rk_comm_slots, comm);
        rk_comms_look_up(rk_last_comm.key);
        rk_last_message.peers = 0;
        states[comm].retired = true;
        retired_comms++;
        retired_channels += states[comm].channels;
    }
}

static uint64_t partitioned_key(int comm)
{
    return rk_comm_key(rk_recorder.page->comms[comm].id, RK_COMM_PARTITIONED);
}

void rk_comms_retire(int comm)
{
    if (comm >= 0) {
        retire(rk_slots_find(&rk_comm_slots, partitioned_key(comm)));
        retire(comm);
    }
}

// If the table is full the communicator is not recorded, and every wait on it is RK_OP_UNKNOWN.
static int add_comm(uint64_t key, const RkLedgerComm *comm, const RkLedgerRun *runs)
{
    RkLedgerPage *page = rk_recorder.page;
    bool lacks_room = rk_comm_slots.taken == RK_LEDGER_COMMS ||
                      (rk_tally_slots.taken > RK_LEDGER_TALLIES / 2 && retired_comms > 32);
    if (lacks_room && retired_comms) {
        sweep();
    }
    int slot = rk_slots_take(&rk_comm_slots, key);
    if (slot < 0) {
        return RK_NO_SLOT;
    }
    page->header.n_comms = rk_comm_slots.touched;
    page->comms[slot] = *comm;
    page->comms[slot].id |= 1;
    memmove(page->runs[slot], runs, comm->n_runs * sizeof *runs);
    rk_comms_look_up(key);
    return slot;
}

void rk_comms_add_predefined(int rank, int size)
{
    const RkAbi *abi = &rk_recorder.abi;
    RkLedgerComm comm = {mix(0, 0), .rank = rank, .peers = size, .n_runs = 1,
                         .name = "MPI_COMM_WORLD"};
    add_comm(rk_comm_key(abi->comm_world, RK_COMM_PLAIN), &comm, &(RkLedgerRun){0, 1, size});

    comm = (RkLedgerComm){mix(1, rank), .peers = 1, .n_runs = 1, .name = "MPI_COMM_SELF"};
    add_comm(rk_comm_key(abi->comm_self, RK_COMM_PLAIN), &comm, &(RkLedgerRun){rank, 1, 1});
}

// Returns a new entry of @kind with the ranks of @parent. @number tells it from the parent's
// others.
static RkLedgerComm derive(int parent, RkCommKind kind, uint64_t number)
{
    RkLedgerComm comm = rk_recorder.page->comms[parent];
    comm.id = mix(mix(comm.id, number), kind);
    comm.kind = kind;
    comm.collectives = comm.n_series = 0;
    return comm;
}

int rk_comms_obtain_partitioned(int comm)
{
    int slot = rk_slots_find(&rk_comm_slots, partitioned_key(comm));
    if (slot >= 0) {
        return slot;
    }
    RkLedgerComm derived = derive(comm, RK_COMM_PARTITIONED, 0);
    derived.gaps = derived.n_neighbours = 0;
    return add_comm(partitioned_key(comm), &derived, rk_recorder.page->runs[comm]);
}

int rk_comms_add_persistent(const RkLedgerOp *init)
{
    RkLedgerPage *page = rk_recorder.page;
    RkLedgerComm comm = derive(init->comm, RK_COMM_PERSISTENT, init->number);
    comm.origin = init->call;
    comm.name[0] = '\0';
    int slot = add_comm(rk_comm_key(comm.id, comm.kind), &comm, page->runs[init->comm]);
    if (slot >= 0) {
        memmove(page->neighbours[slot], page->neighbours[init->comm],
                comm.n_neighbours * sizeof(int32_t));
    }
    return slot;
}

int rk_comms_rank_of(int comm, int world_rank)
{
    const RkLedgerRun *runs = rk_recorder.page->runs[comm];
    int before = 0;
    for (uint32_t i = 0; i < rk_recorder.page->comms[comm].n_runs; before += runs[i++].count) {
        int distance = world_rank - runs[i].first, steps = distance / runs[i].stride;
        if (distance % runs[i].stride == 0 && steps >= 0 && steps < runs[i].count) {
            return before + steps;
        }
    }
    return RK_ABSENT;
}

int *rk_comms_world_ranks(RkWord group, int *size)
{
    const RkAbi *abi = &rk_recorder.abi;
    RkWord world = 0;
    *size = 0;
    abi->comm_group(abi->comm_world, &world);
    abi->group_size(group, size);
    int *ranks = rk_recorder_scratch(2 * sizeof(int) * *size + 1);
    for (int i = 0; ranks && i < *size; i++) {
        ranks[i] = i;
    }
    bool ok = ranks && (*size == 0 ||
                        abi->group_translate_ranks(group, *size, ranks, world, ranks + *size) == 0);
    abi->group_free(&world);
    return ok ? ranks + *size : NULL;
}

static bool append_rank(Members *members, int rank)
{
    RkLedgerRun *run = members->n_runs ? &members->runs[members->n_runs - 1] : NULL;
    if (run && run->count == 1) {
        run->stride = rank - run->first;
    }
    if (run && rank == run->first + run->stride * run->count) {
        run->count++;
    } else if (members->n_runs < RK_LEDGER_RUNS) {
        members->runs[members->n_runs++] = (RkLedgerRun){rank, 1, 1};
    } else {
        return false;
    }
    return true;
}

// Returns the size of @group, which it frees, or 0 if its ranks cannot be recorded.
static int append_group(Members *members, RkWord group)
{
    int size;
    const int *ranks = rk_comms_world_ranks(group, &size);
    bool ok = ranks;
    uint64_t hash = 0;
    for (int i = 0; ok && i < size; i++) {
        // A process of another world translates to MPI_UNDEFINED.
        ok = ranks[i] >= 0 && append_rank(members, ranks[i]);
        hash = mix(hash, ranks[i]);
    }
    // A sum, since the two sides of an intercommunicator see the groups in opposite order.
    members->hash += hash;
    rk_recorder.abi.group_free(&group);
    return ok ? size : 0;
}

static bool query_members(RkWord comm, Members *members)
{
    const RkAbi *abi = &rk_recorder.abi;
    RkWord group = 0;
    abi->comm_rank(comm, &members->rank);
    abi->comm_test_inter(comm, &members->inter);
    if (members->inter) {
        abi->comm_remote_group(comm, &group);
        members->peers = append_group(members, group);
    }
    abi->comm_group(comm, &group);
    int size = append_group(members, group);
    members->peers = members->inter ? members->peers : size;
    return size && members->peers;
}

static void copy_members(int parent, Members *members)
{
    const RkLedgerComm *comm = &rk_recorder.page->comms[parent];
    members->rank = comm->rank;
    members->peers = comm->peers;
    members->inter = comm->inter;
    members->n_runs = comm->n_runs;
    memcpy(members->runs, rk_recorder.page->runs[parent], comm->n_runs * sizeof(RkLedgerRun));
}

// MPI makes all ranks create communicators in the same order, per parent or per tag. So counting
// gives the same identity everywhere, with no message sent. Returns 0 if there is none.
static uint64_t choose_id(const RkCallContext *context, const RkLedgerOp *collective,
                          uint64_t members)
{
    const RkCall *call = context->call;
    if (!call->parentless) {
        return mix(mix(rk_recorder.page->comms[collective->comm].id, collective->number), members);
    }
    uint64_t key = mix(mix(members, call->id), rk_int_arg(context, call->tag));
    for (const char *text = (const char *)context->args[call->text]; text && *text; text++) {
        key = mix(key, (unsigned char)*text);
    }
    int slot = rk_slots_find(&parentless_slots, key);
    slot = slot >= 0 ? slot : rk_slots_take(&parentless_slots, key);
    return slot >= 0 ? mix(key, ++parentless_counts[slot]) : 0;
}

void rk_comms_add_created(const RkCallContext *context, const RkLedgerOp *collective)
{
    const RkCall *call = context->call;
    RkWord handle = rk_abi_handle_at(&rk_recorder.abi, context->args[call->created], 0);
    if (call->created_kind == RK_COMM_PLAIN && handle == rk_recorder.abi.comm_null) {
        return;
    }
    // Too large for the stack of a user's thread.
    Members *members = calloc(1, sizeof *members);
    bool known = members && (call->parentless || collective->kind == RK_OP_COLLECTIVE);
    // The result of MPI_Comm_idup may not be queried yet, so copies take their parent's ranks.
    if (known && call->same_members) {
        copy_members(collective->comm, members);
    } else if (known) {
        known = query_members(handle, members);
    }

    uint64_t key = rk_comm_key_of(context->args[call->created], call->created_kind, true);
    rk_change_begin();
    rk_comms_retire(rk_slots_find(&rk_comm_slots, key));
    uint64_t id = known ? choose_id(context, collective, members->hash) : 0;
    if (id) {
        RkLedgerComm comm = {id,
                             .rank = members->rank,
                             .peers = members->peers,
                             .n_runs = members->n_runs,
                             .origin = call->id,
                             .kind = call->created_kind,
                             .inter = members->inter};
        if (comm.kind == RK_COMM_FILE) {
            const char *path = (const char *)context->args[call->text], *slash = strrchr(path, '/');
            snprintf(comm.name, sizeof comm.name, "%s", slash ? slash + 1 : path);
        }
        add_comm(key, &comm, members->runs);
    }
    rk_change_end();
    free(members);
}
