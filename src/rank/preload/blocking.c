/* The point-to-point calls that make no request, where they do not take the direct path. */
#include "rank/preload/blocking.h"

#include "rank/preload/families.h"
#include "rank/preload/messages.h"

static void lend_status(RkCallContext *context, const RkLedgerOp *op)
{
    RkWord *status = &context->args[context->call->status];
    if (rk_message_is_wildcard(op) && *status == rk_recorder.abi.status_ignore) {
        *status = (RkWord)&rk_thread.status;
    }
}

// Lets the next message like @op take the direct path.
static void remember(const RkCallContext *context, const RkLedgerOp *op)
{
    const RkCall *call = context->call;
    if (!rk_recorder.threaded && call->count && op->kind > RK_OP_UNKNOWN) {
        rk_last_message.comm = context->args[call->comm];
        rk_last_message.datatype = context->args[call->count + 1];
        rk_last_message.peers = rk_last_comm.peers;
        rk_last_message.op = *op;
    }
}

void rk_leave_send(RkCallContext *context, bool succeeded)
{
    (void)context, (void)succeeded;
    RkLedgerOp *op = &rk_thread.slot->ops[0];
    uint16_t site = op->number == 0 ? rk_call_site() : op->site;
    rk_change_begin();
    if (op->number == 0) {
        op->site = site;
        rk_message_begin(op);
    }
    rk_show_return();
    rk_change_end();
}

void rk_enter_send(RkCallContext *context)
{
    RkLedgerOp message = rk_message_new(context, false);
    // Another thread's send could overtake one that is counted late.
    bool counts_now = rk_recorder.threaded;
    message.site = counts_now ? rk_call_site() : 0;
    rk_change_begin();
    rk_message_address(&message, context, context->call->peer);
    remember(context, &message);
    if (counts_now) {
        rk_message_begin(&message);
    }
    rk_show_call(context->call)->ops[0] = message;
    rk_change_end();
    context->leave = rk_leave_send;
}

// The receive is always the thread's second operation.
static void leave_receive(RkCallContext *context, bool succeeded)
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

// Needs an open change.
static void begin_receive(RkCallContext *context, RkLedgerOp *op)
{
    rk_message_begin(op);
    bool is_exact = op->kind == RK_OP_RECEIVE && !rk_message_is_wildcard(op);
    context->channel = is_exact ? rk_comms_channel(op->comm, op->peer, op->tag) : NULL;
    lend_status(context, op);
    context->leave = leave_receive;
    rk_show_call(context->call)->ops[1] = *op;
}

void rk_enter_receive(RkCallContext *context)
{
    RkLedgerOp message = rk_message_new(context, false);
    rk_change_begin();
    rk_message_address(&message, context, context->call->peer);
    remember(context, &message);
    begin_receive(context, &message);
    rk_change_end();
}

void rk_enter_sendrecv(RkCallContext *context)
{
    RkLedgerOp sent = rk_message_new(context, false), received = rk_message_new(context, true);
    sent.site = received.site = rk_call_site();
    rk_change_begin();
    rk_message_address(&sent, context, context->call->peer);
    rk_message_address(&received, context, context->call->source);
    rk_message_begin(&sent);
    begin_receive(context, &received);
    rk_thread.slot->ops[0] = sent;
    rk_change_end();
}

// MPI_Iprobe does not count as progress even when it finds a message. The receive that follows
// does.
static void leave_poll_probe(RkCallContext *context, bool succeeded)
{
    const RkCall *call = context->call;
    if (succeeded && call->kind == RK_OP_RECEIVE && *(const int *)context->args[call->flag]) {
        rk_change_begin();
        rk_message_complete(&context->op, context->args[call->status]);
        rk_show_return();
        rk_change_end();
    } else {
        rk_show_poll(call);
    }
}

void rk_enter_poll_probe(RkCallContext *context)
{
    const RkCall *call = context->call;
    RkLedgerThread *slot = rk_show_test(call);
    context->op = rk_message_new(context, false);
    rk_lock();
    rk_message_address(&context->op, context, call->peer);
    // MPI_Improbe is shown as a probe, since it receives nothing while it finds no message.
    RkLedgerOp shown = context->op;
    shown.kind = shown.kind == RK_OP_RECEIVE ? RK_OP_PROBE : shown.kind;
    slot->ops[0].kind = RK_OP_NONE;
    slot->ops[1] = shown;
    rk_unlock();
    lend_status(context, &context->op);
    context->leave = leave_poll_probe;
}
