/* comms.h: the ledger's communicators, windows and files, and the message counts on them. */
#pragma once

#include "rank/preload/recorder.h"
#include "rank/preload/slots.h"

#pragma GCC visibility push(hidden)

/** A channel's key has this many bits for the peer, which bounds the size of a recorded job. */
#define RK_PEER_BITS 22

extern RkSlots rk_comm_slots, rk_channel_slots, rk_tally_slots;

/** The result of the last search for a communicator. */
typedef struct {
    uint64_t key;
    int slot;
    uint32_t peers; /* 0 if it was not found. */
} RkLastComm;

extern RkLastComm rk_last_comm;

/** Sets rk_last_comm. Needs the lock. */
void rk_comms_look_up(uint64_t key);

RK_HOT uint64_t rk_comm_key(uint64_t handle, RkCommKind kind)
{
    return handle << 3 | kind;
}

/** Returns the key of the handle that is @argument, or to which it points if @by_address. */
RK_HOT uint64_t rk_comm_key_of(RkWord argument, RkCommKind kind, bool by_address)
{
    // A file's handle is a pointer even where the others are integers.
    if (kind == RK_COMM_FILE) {
        return rk_comm_key(by_address && argument ? *(const RkWord *)argument : argument, kind);
    }
    return rk_comm_key(by_address && argument ? rk_abi_handle_at(&rk_recorder.abi, argument, 0)
                                              : argument & rk_recorder.abi.handle_mask,
                       kind);
}

/** Returns the index of the call's communicator, window or file, or RK_NO_SLOT. Needs the lock. */
RK_HOT int rk_comms_find(const RkCallContext *context)
{
    const RkCall *call = context->call;
    uint64_t key = rk_comm_key_of(context->args[call->comm], call->comm_kind, call->frees);
    if (RK_RARELY(key != rk_last_comm.key)) {
        rk_comms_look_up(key);
    }
    return rk_last_comm.slot;
}

RK_HOT uint64_t rk_channel_key(int comm, int peer, int tag)
{
    return ((uint64_t)comm << RK_PEER_BITS | (uint32_t)peer) << 32 | (uint32_t)tag;
}

RkLedgerChannel *rk_comms_add_channel(int comm, int peer, int tag);

/** Returns the counts for an envelope; never NULL. Needs an open change. */
RK_HOT RkLedgerChannel *rk_comms_channel(int comm, int peer, int tag)
{
    int slot = rk_slots_find(&rk_channel_slots, rk_channel_key(comm, peer, tag));
    return slot >= 0 ? &rk_recorder.page->channels[slot] : rk_comms_add_channel(comm, peer, tag);
}

/** Returns the series of sends of @channel, or NULL if the channel found no room in the ledger. */
RK_HOT RkLedgerSeries *rk_comms_sends(const RkLedgerChannel *channel)
{
    return channel->used ? rk_recorder.page->sends[channel - rk_recorder.page->channels] : NULL;
}

/** Returns the rank within @comm of the process with @world_rank, or a negative number. */
int rk_comms_rank_of(int comm, int world_rank);

/**
 * Returns the world ranks of @group, in the thread's scratch memory, and sets @size; or NULL.
 * Call it without the lock.
 */
int *rk_comms_world_ranks(RkWord group, int *size);

/**
 * Returns the entry for the partitioned messages on @comm, or for the persistent collective that
 * @init has set up; or RK_NO_SLOT. Both need an open change.
 */
int rk_comms_obtain_partitioned(int comm);
int rk_comms_add_persistent(const RkLedgerOp *init);

/** Records MPI_COMM_WORLD and MPI_COMM_SELF. Needs an open change. */
void rk_comms_add_predefined(int rank, int size);

/** Records what a call has created. @collective is that call's own operation. Takes the lock. */
void rk_comms_add_created(const RkCallContext *context, const RkLedgerOp *collective);

/** Forgets the handle of @comm, which may be RK_NO_SLOT, but not its counts. Needs the lock. */
void rk_comms_retire(int comm);

#pragma GCC visibility pop
