/* The other point-to-point calls that make no request. */
#include "rank/preload/blocking.h"

#include "rank/preload/families.h"

void rk_enter_sendrecv(RkVisit *visit)
{
    const RkCall *call = visit->call;
    int64_t sent_bytes = rk_bytes_arg(visit, call->count);
    int64_t received_bytes = rk_bytes_arg(visit, call->source_count);
    rk_change_begin();
    RkLedgerOp *ops = rk_show_call(call)->ops;
    rk_message_describe(&ops[0], visit, RK_OP_SEND, call->peer, sent_bytes);
    rk_message_describe(&ops[1], visit, RK_OP_RECEIVE, call->source, received_bytes);
    rk_message_begin(&ops[0]);
    rk_begin_receive(visit, &ops[1]);
    rk_change_end();
}

// MPI_Iprobe is no progress even when it finds a message: the receive will be.
static void leave_poll_probe(RkVisit *visit, bool succeeded)
{
    const RkCall *call = visit->call;
    if (succeeded && call->kind == RK_OP_RECEIVE && *(const int *)visit->args[call->flag]) {
        rk_change_begin();
        rk_message_complete(&visit->op, visit->args[call->status]);
        rk_show_return();
        rk_change_end();
    } else {
        rk_show_poll(call);
    }
}

void rk_enter_poll_probe(RkVisit *visit)
{
    const RkCall *call = visit->call;
    RkLedgerThread *slot = rk_show_test(call);
    rk_lock();
    rk_message_describe(&visit->op, visit, call->kind, call->peer, RK_ABSENT);
    // Shown as a probe, since it takes no message while it keeps failing.
    RkLedgerOp shown = visit->op;
    shown.kind = shown.kind == RK_OP_RECEIVE ? RK_OP_PROBE : shown.kind;
    slot->ops[0].kind = RK_OP_NONE;
    slot->ops[1] = shown;
    rk_unlock();
    rk_lend_status(visit, &visit->op);
    visit->leave = leave_poll_probe;
}
