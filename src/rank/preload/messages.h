/* messages.h: records one message, for blocking calls and requests alike. */
#pragma once

#include "rank/preload/comms.h"
#include "rank/preload/datatypes.h"
#include "rank/preload/history.h"

/** Returns a message with the call's data, or if @is_second with what MPI_Sendrecv receives. Takes
 * the lock. */
RK_HOT RkLedgerOp rk_message_new(const RkCallContext *context, bool is_second)
{
    const RkCall *call = context->call;
    RkLedgerOp op = {.buffer = context->args[is_second ? call->source_buffer : call->buffer],
                     .call = call->id,
                     .kind = is_second ? RK_OP_RECEIVE : call->kind};
    rk_datatypes_describe(&op, context, is_second ? call->source_count : call->count);
    return op;
}

/**
 * Gives @op the call's communicator, and the peer and tag that are the arguments at @peer_at and
 * the next position. Needs the lock.
 */
RK_HOT void rk_message_address(RkLedgerOp *op, const RkCallContext *context, int peer_at)
{
    const RkAbi *abi = &rk_recorder.abi;
    int comm = rk_comms_find(context);
    int peer = rk_int_arg(context, peer_at), tag = rk_int_arg(context, peer_at + 1);
    bool any_source = op->kind >= RK_OP_RECEIVE && peer == abi->any_source;
    bool any_tag = op->kind >= RK_OP_RECEIVE && tag == abi->any_tag;
    bool valid =
        (any_tag || tag >= 0) && (any_source ? comm >= 0 : (uint32_t)peer < rk_last_comm.peers);
    op->peer = any_source ? RK_ANY : peer;
    op->tag = any_tag ? RK_ANY : tag;
    op->comm = comm;
    if (RK_RARELY(!valid)) {
        op->comm = 0;
        op->kind = peer == abi->proc_null ? RK_OP_NONE : RK_OP_UNKNOWN;
    }
}

RK_HOT bool rk_message_is_wildcard(const RkLedgerOp *op)
{
    return op->kind == RK_OP_RECEIVE && (op->peer == RK_ANY || op->tag == RK_ANY);
}

/** Counts a send, or numbers a receive in the order of posting. Needs an open change. */
RK_HOT void rk_message_begin(RkLedgerOp *op)
{
    if (op->kind >= RK_OP_RECEIVE) {
        op->number = ++rk_recorder.receives;
    } else if (op->kind >= RK_OP_SEND) {
        rk_history_add_send(op);
    }
}

/** Counts @op if it is a receive. Only a wildcard's @status is read. Needs an open change. */
RK_HOT void rk_message_complete(const RkLedgerOp *op, RkWord status)
{
    if (op->kind != RK_OP_RECEIVE) {
        return;
    }
    int peer = op->peer, tag = op->tag;
    if (rk_message_is_wildcard(op)) {
        const int *envelope = (const int *)(status + rk_recorder.abi.source_offset);
        peer = envelope[0];
        tag = envelope[1];
        // The status of a cancelled receive holds no envelope.
        if (peer < 0 || peer >= rk_recorder.page->comms[op->comm].peers || tag < 0) {
            rk_recorder.page->comms[op->comm].gaps |= RK_GAP_CANCELLED;
            return;
        }
    }
    rk_comms_channel(op->comm, peer, tag)->received++;
}
