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

void rk_comms_retire(int comm)
{
    if (comm >= 0) {
        rk_slots_unlink(&rk_comm_slots, comm);
        rk_comms_look_up(rk_last_comm.key);
        states[comm].retired = true;
        retired_comms++;
        retired_channels += states[comm].channels;
    }
}

// If the table is full the communicator is not recorded, and every wait on it is RK_OP_UNKNOWN.
static RkLedgerComm *add_comm(uint64_t key, uint64_t id, const Members *members)
{
    RkLedgerPage *page = rk_recorder.page;
    if (rk_comm_slots.taken == RK_LEDGER_COMMS && retired_comms) {
        sweep();
    }
    int slot = rk_slots_take(&rk_comm_slots, key);
    if (slot < 0) {
        return NULL;
    }
    page->header.n_comms = rk_comm_slots.touched;
    page->comms[slot] = (RkLedgerComm){.id = id | 1,
                                       .rank = members->rank,
                                       .peers = members->peers,
                                       .n_runs = members->n_runs,
                                       .inter = members->inter};
    memcpy(page->runs[slot], members->runs, members->n_runs * sizeof(RkLedgerRun));
    rk_comms_look_up(key);
    return &page->comms[slot];
}

void rk_comms_add_predefined(int rank, int size)
{
    const RkAbi *abi = &rk_recorder.abi;
    Members members = {.runs = {{0, 1, size}}, .n_runs = 1, .rank = rank, .peers = size};
    RkLedgerComm *comm = add_comm(rk_comm_key(abi->comm_world, false), mix(0, 0), &members);
    snprintf(comm->name, sizeof comm->name, "MPI_COMM_WORLD");

    members = (Members){.runs = {{rank, 1, 1}}, .n_runs = 1, .peers = 1};
    comm = add_comm(rk_comm_key(abi->comm_self, false), mix(1, rank), &members);
    snprintf(comm->name, sizeof comm->name, "MPI_COMM_SELF");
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
    const RkAbi *abi = &rk_recorder.abi;
    RkWord world = 0;
    int size = 0;
    abi->comm_group(abi->comm_world, &world);
    abi->group_size(group, &size);
    int *ranks = rk_recorder_scratch(2 * sizeof(int) * size);
    for (int i = 0; ranks && i < size; i++) {
        ranks[i] = i;
    }
    bool ok = ranks && abi->group_translate_ranks(group, size, ranks, world, ranks + size) == 0;
    uint64_t hash = 0;
    for (int i = 0; ok && i < size; i++) {
        // A process of another world translates to MPI_UNDEFINED.
        ok = ranks[size + i] >= 0 && append_rank(members, ranks[size + i]);
        hash = mix(hash, ranks[size + i]);
    }
    // A sum, since the two sides of an intercommunicator see the groups in opposite order.
    members->hash += hash;
    abi->group_free(&group);
    abi->group_free(&world);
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
    if (handle == rk_recorder.abi.comm_null) {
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

    uint64_t key = rk_comm_key(handle, call->makes_window);
    rk_change_begin();
    rk_comms_retire(rk_slots_find(&rk_comm_slots, key));
    uint64_t id = known ? choose_id(context, collective, members->hash) : 0;
    RkLedgerComm *comm = id ? add_comm(key, id, members) : NULL;
    if (comm) {
        comm->origin = call->id;
    }
    rk_change_end();
    free(members);
}
