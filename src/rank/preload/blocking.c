/* The other point-to-point calls that make no request. */
#include "rank/preload/blocking.h"

#include "rank/preload/families.h"

void rk_enter_sendrecv(RkCallContext *context)
{
    const RkCall *call = context->call;
    int64_t sent_bytes = rk_bytes_arg(context, call->count);
    int64_t received_bytes = rk_bytes_arg(context, call->source_count);
    rk_change_begin();
    RkLedgerOp *ops = rk_show_call(call)->ops;
    rk_message_describe(&ops[0], context, RK_OP_SEND, call->peer, sent_bytes);
    rk_message_describe(&ops[1], context, RK_OP_RECEIVE, call->source, received_bytes);
    rk_message_begin(&ops[0]);
    rk_begin_receive(context, &ops[1]);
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
    rk_lock();
    rk_message_describe(&context->op, context, call->kind, call->peer, RK_ABSENT);
    // MPI_Improbe is shown as a probe, since it receives nothing while it finds no message.
    RkLedgerOp shown = context->op;
    shown.kind = shown.kind == RK_OP_RECEIVE ? RK_OP_PROBE : shown.kind;
    slot->ops[0].kind = RK_OP_NONE;
    slot->ops[1] = shown;
    rk_unlock();
    rk_lend_status(context, &context->op);
    context->leave = leave_poll_probe;
}
