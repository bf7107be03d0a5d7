/* blocking.h: blocking sends and receives. They are inline, to be compiled into each exported
 * function with that call's constants.
 *
 * Latency is lost between the arrival of a message and the departure of the next. So a receive
 * finds its channel before it waits, and a send only after its message has left. */
#pragma once

#include "rank/preload/messages.h"

RK_HOT void rk_lend_status(RkVisit *visit, const RkLedgerOp *op)
{
    RkWord *status = &visit->args[visit->call->status];
    if (rk_message_is_wildcard(op) && *status == rk_recorder.abi.status_ignore) {
        *status = (RkWord)&rk_thread.status;
    }
}

RK_HOT void rk_leave_send(RkVisit *visit, bool succeeded)
{
    (void)visit, (void)succeeded;
    rk_change_begin();
    RkLedgerOp *op = &rk_thread.slot->ops[0];
    if (op->number == 0) {
        rk_message_begin(op);
    }
    rk_show_return();
    rk_change_end();
}

RK_HOT void rk_enter_send(RkVisit *visit)
{
    const RkCall *call = visit->call;
    int64_t bytes = rk_bytes_arg(visit, call->count);
    rk_change_begin();
    RkLedgerOp *op = &rk_show_call(call)->ops[0];
    rk_message_describe(op, visit, call->kind, call->peer, bytes);
    // Another thread's send could overtake one that is counted late.
    if (RK_RARELY(rk_recorder.threaded)) {
        rk_message_begin(op);
    }
    rk_change_end();
    visit->leave = rk_leave_send;
}

/** The receive is always the thread's second operation. */
RK_HOT void rk_leave_receive(RkVisit *visit, bool succeeded)
{
    rk_change_begin();
    if (succeeded && visit->channel) {
        visit->channel->received++;
    } else if (succeeded) {
        rk_message_complete(&rk_thread.slot->ops[1], visit->args[visit->call->status]);
    }
    rk_show_return();
    rk_change_end();
}

/** Needs an open change. */
RK_HOT void rk_begin_receive(RkVisit *visit, RkLedgerOp *op)
{
    rk_message_begin(op);
    bool is_exact = op->kind == RK_OP_RECEIVE && !rk_message_is_wildcard(op);
    visit->channel = is_exact ? rk_comms_channel(op->comm, op->peer, op->tag) : NULL;
    rk_lend_status(visit, op);
    visit->leave = rk_leave_receive;
}

RK_HOT void rk_enter_receive(RkVisit *visit)
{
    const RkCall *call = visit->call;
    int64_t bytes = rk_bytes_arg(visit, call->count);
    rk_change_begin();
    RkLedgerOp *op = &rk_show_call(call)->ops[1];
    rk_message_describe(op, visit, call->kind, call->peer, bytes);
    rk_begin_receive(visit, op);
    rk_change_end();
}
