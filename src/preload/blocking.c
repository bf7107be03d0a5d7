/* Point-to-point calls that make no request. */
#include "preload/families.h"
#include "preload/messages.h"

static void lend_status(RkVisit *visit, const RkLedgerOp *op)
{
    RkWord *status = &visit->args[visit->call->status];
    if (rk_message_is_wildcard(op) && *status == rk_recorder.abi.status_ignore) {
        *status = (RkWord)&visit->status;
    }
}

// The receive, if there is one, is always the thread's second operation.
static void leave_blocking(RkVisit *visit, bool succeeded)
{
    rk_change_begin();
    if (succeeded) {
        rk_message_complete(&rk_thread.slot->ops[1], visit->args[visit->call->status]);
    }
    rk_show_return();
    rk_change_end();
}

void rk_enter_send(RkVisit *visit)
{
    const RkCall *call = visit->call;
    int64_t bytes = rk_bytes_arg(visit, call->count);
    rk_change_begin();
    RkLedgerOp *op = &rk_show_call(call)->ops[0];
    rk_message_describe(op, visit, call->kind, rk_comms_find(visit), call->peer, bytes);
    rk_message_begin(op);
    rk_change_end();
    visit->leave = leave_blocking;
}

void rk_enter_receive(RkVisit *visit)
{
    const RkCall *call = visit->call;
    int64_t bytes = rk_bytes_arg(visit, call->count);
    rk_change_begin();
    RkLedgerOp *op = &rk_show_call(call)->ops[1];
    rk_message_describe(op, visit, call->kind, rk_comms_find(visit), call->peer, bytes);
    rk_message_begin(op);
    rk_change_end();
    lend_status(visit, op);
    visit->leave = leave_blocking;
}

void rk_enter_sendrecv(RkVisit *visit)
{
    const RkCall *call = visit->call;
    int64_t sent_bytes = rk_bytes_arg(visit, call->count);
    int64_t received_bytes = rk_bytes_arg(visit, call->source_count);
    rk_change_begin();
    RkLedgerOp *ops = rk_show_call(call)->ops;
    int comm = rk_comms_find(visit);
    rk_message_describe(&ops[0], visit, RK_OP_SEND, comm, call->peer, sent_bytes);
    rk_message_describe(&ops[1], visit, RK_OP_RECEIVE, comm, call->source, received_bytes);
    rk_message_begin(&ops[0]);
    rk_message_begin(&ops[1]);
    rk_change_end();
    lend_status(visit, &ops[1]);
    visit->leave = leave_blocking;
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
    rk_message_describe(&visit->op, visit, call->kind, rk_comms_find(visit), call->peer, RK_ABSENT);
    // Shown as a probe, since it takes no message while it keeps failing.
    RkLedgerOp shown = visit->op;
    shown.number = 0;
    shown.kind = shown.kind == RK_OP_RECEIVE ? RK_OP_PROBE : shown.kind;
    slot->ops[0].kind = RK_OP_NONE;
    slot->ops[1] = shown;
    rk_unlock();
    lend_status(visit, &visit->op);
    visit->leave = leave_poll_probe;
}
