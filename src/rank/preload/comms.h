/* comms.h: the ledger's communicators and windows, and the message counts on them. */
#pragma once

#include "rank/preload/recorder.h"
#include "rank/preload/slots.h"

#pragma GCC visibility push(hidden)

/** A channel's key has this many bits for the peer, which bounds the size of a recorded job. */
#define RK_PEER_BITS 22

extern RkSlots rk_comm_slots, rk_channel_slots;

/** The result of the last search for a communicator. */
typedef struct {
    uint64_t key;
    int slot;
    uint32_t peers; /* 0 if it was not found. */
} RkLastComm;

extern RkLastComm rk_last_comm;

/** Sets rk_last_comm. Needs the lock. */
void rk_comms_look_up(uint64_t key);

RK_HOT uint64_t rk_comm_key(RkWord handle, bool is_window)
{
    return (uint64_t)(handle & rk_recorder.abi.handle_mask) << 1 | is_window;
}

/** Returns the index of the call's communicator or window, or RK_NO_SLOT. Needs the lock. */
RK_HOT int rk_comms_find(const RkCallContext *context)
{
    const RkCall *call = context->call;
    RkWord handle = context->args[call->comm];
    if (call->frees && handle) {
        handle = rk_abi_handle_at(&rk_recorder.abi, handle, 0);
    }
    uint64_t key = rk_comm_key(handle, call->on_window);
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

/** Records MPI_COMM_WORLD and MPI_COMM_SELF. Needs an open change. */
void rk_comms_add_predefined(int rank, int size);

/** Records what a call has created. @collective is that call's own operation. Takes the lock. */
void rk_comms_add_created(const RkCallContext *context, const RkLedgerOp *collective);

/** Forgets the handle of @comm, which may be RK_NO_SLOT, but not its counts. Needs the lock. */
void rk_comms_retire(int comm);

#pragma GCC visibility pop
