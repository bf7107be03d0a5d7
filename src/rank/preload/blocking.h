/* blocking.h: blocking sends and receives. They are inline, to be compiled into each exported
 * function with that call's constants.
 *
 * Work between the arrival of a message and the departure of the next adds to latency. So a
 * receive finds its channel before it waits, and a send only after its message has left. */
#pragma once

#include "rank/preload/messages.h"

RK_HOT void rk_lend_status(RkCallContext *context, const RkLedgerOp *op)
{
    RkWord *status = &context->args[context->call->status];
    if (rk_message_is_wildcard(op) && *status == rk_recorder.abi.status_ignore) {
        *status = (RkWord)&rk_thread.status;
    }
}

RK_HOT void rk_leave_send(RkCallContext *context, bool succeeded)
{
    (void)context, (void)succeeded;
    rk_change_begin();
    RkLedgerOp *op = &rk_thread.slot->ops[0];
    if (op->number == 0) {
        rk_message_begin(op);
    }
    rk_show_return();
    rk_change_end();
}

RK_HOT void rk_enter_send(RkCallContext *context)
{
    const RkCall *call = context->call;
    int64_t bytes = rk_bytes_arg(context, call->count);
    rk_change_begin();
    RkLedgerOp *op = &rk_show_call(call)->ops[0];
    rk_message_describe(op, context, call->kind, call->peer, bytes);
    // Another thread's send could overtake one that is counted late.
    if (RK_RARELY(rk_recorder.threaded)) {
        rk_message_begin(op);
    }
    rk_change_end();
    context->leave = rk_leave_send;
}

/** The receive is always the thread's second operation. */
RK_HOT void rk_leave_receive(RkCallContext *context, bool succeeded)
{
    rk_change_begin();
    if (succeeded && context->channel) {
        context->channel->received++;
    } else if (succeeded) {
        rk_message_complete(&rk_thread.slot->ops[1], context->args[context->call->status]);
    }
    rk_show_return();
    rk_change_end();
}

/** Needs an open change. */
RK_HOT void rk_begin_receive(RkCallContext *context, RkLedgerOp *op)
{
    rk_message_begin(op);
    bool is_exact = op->kind == RK_OP_RECEIVE && !rk_message_is_wildcard(op);
    context->channel = is_exact ? rk_comms_channel(op->comm, op->peer, op->tag) : NULL;
    rk_lend_status(context, op);
    context->leave = rk_leave_receive;
}

RK_HOT void rk_enter_receive(RkCallContext *context)
{
    const RkCall *call = context->call;
    int64_t bytes = rk_bytes_arg(context, call->count);
    rk_change_begin();
    RkLedgerOp *op = &rk_show_call(call)->ops[1];
    rk_message_describe(op, context, call->kind, call->peer, bytes);
    rk_begin_receive(context, op);
    rk_change_end();
}
