/* blocking.h: the direct path for a blocking send or receive that names its peer and tag, and has
 * the communicator and datatype of the last one. It is compiled into each exported function.
 *
 * Work between the arrival of a message and the departure of the next adds to latency. So a
 * receive finds its channel before it waits, and a send only after its message has left. */
#pragma once

#include "rank/preload/comms.h"

#pragma GCC visibility push(hidden)

/** The usual MPIs all accept the tags below this. */
#define RK_DIRECT_TAGS (1 << 19)

/** Counts the thread's blocking send, and shows that it has returned. */
void rk_leave_send(RkCallContext *context, bool succeeded);

/**
 * Counts as progress, as a whole change does. With no lock and one store on each side that matters,
 * the reader still sees nothing false: an operation is complete before its call is shown, and the
 * call is gone before its message is counted as received.
 */
RK_HOT void rk_direct_advance(void)
{
    __atomic_thread_fence(__ATOMIC_RELEASE);
    rk_recorder.page->header.version += 2;
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

RK_HOT int64_t rk_direct_count(const RkCallContext *context)
{
    const RkCall *call = context->call;
    return call->large ? (int64_t)context->args[call->count] : rk_int_arg(context, call->count);
}

/** An argument that MPI may refuse takes the other path, where a fatal error can be explained. */
RK_HOT bool rk_direct_applies(const RkCallContext *context)
{
    const RkCall *call = context->call;
    return call->family <= RK_FAMILY_RECEIVE && call->count &&
           context->args[call->comm] == rk_last_message.comm &&
           context->args[call->count + 1] == rk_last_message.datatype &&
           (uint32_t)rk_int_arg(context, call->peer) < rk_last_message.peers &&
           (uint32_t)rk_int_arg(context, call->tag) < RK_DIRECT_TAGS &&
           rk_direct_count(context) >= 0 && context->args[call->buffer] && !rk_thread.outer &&
           rk_thread.slot;
}

RK_HOT void rk_direct_enter(RkCallContext *context)
{
    const RkCall *call = context->call;
    const RkLedgerOp *last = &rk_last_message.op;
    bool receives = call->family == RK_FAMILY_RECEIVE;
    RkLedgerThread *slot = rk_thread.slot;
    slot->ops[!receives].kind = RK_OP_NONE;
    RkLedgerOp *op = &slot->ops[receives];
    op->number = receives ? ++rk_recorder.receives : 0;
    op->count = rk_direct_count(context);
    op->buffer = context->args[call->buffer];
    op->peer = rk_int_arg(context, call->peer);
    op->tag = rk_int_arg(context, call->tag);
    __builtin_memcpy(&op->type_bytes, &last->type_bytes,
                     offsetof(RkLedgerOp, unready) - offsetof(RkLedgerOp, type_bytes));
    op->unready = 0;
    op->call = call->id;
    op->kind = call->kind;
    if (receives) {
        rk_thread.channel = rk_comms_channel(op->comm, op->peer, op->tag);
    }
    rk_direct_advance();
    rk_show_state(slot, call);
}

RK_HOT void rk_direct_leave_receive(bool succeeded)
{
    rk_show_return();
    rk_direct_advance();
    rk_thread.channel->received += succeeded;
}

#pragma GCC visibility pop
