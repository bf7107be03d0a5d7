/* Collectives, which include the calls that create communicators, windows and files. */
#include "rank/preload/comms.h"
#include "rank/preload/datatypes.h"
#include "rank/preload/families.h"
#include "rank/preload/history.h"
#include "rank/preload/neighbours.h"

#include <stdio.h>

// The request of a persistent collective has a sequence of its own, since ranks may start different
// requests in different orders. Needs an open change.
static RkLedgerOp describe_start(const RkLedgerOp *init)
{
    RkLedgerOp op = *init;
    int comm = init->kind == RK_OP_COLLECTIVE ? rk_comms_add_persistent(init) : RK_NO_SLOT;
    op.kind = comm >= 0 ? RK_OP_COLLECTIVE : RK_OP_UNKNOWN;
    op.comm = comm >= 0 ? comm : 0;
    op.call = RK_CALL_Start;
    return op;
}

static void leave_collective(RkCallContext *context, bool succeeded)
{
    const RkCall *call = context->call;
    if (succeeded && call->created) {
        rk_comms_add_created(context, &context->op);
    }
    rk_change_begin();
    if (succeeded && call->request) {
        RkLedgerOp op = call->persistent ? describe_start(&context->op) : context->op;
        rk_requests_add(context, &op);
    }
    if (call->comm_kind == RK_COMM_WINDOW && context->op.kind == RK_OP_COLLECTIVE) {
        rk_windows_note_fence(context->op.comm);
    }
    rk_show_return();
    rk_change_end();
}

static RkReduction find_reduction(RkWord argument)
{
    const RkAbi *abi = &rk_recorder.abi;
    for (RkReduction reduction = RK_REDUCTION_OTHER + 1; reduction < RK_N_REDUCTIONS; reduction++) {
        if (abi->reductions[reduction] == (argument & abi->handle_mask)) {
            return reduction;
        }
    }
    return RK_REDUCTION_OTHER;
}

static uint8_t find_flags(const RkCallContext *context, int comm)
{
    const RkCall *call = context->call;
    if (rk_call_uses_file(call) ||
        (call->comm_kind == RK_COMM_WINDOW && rk_windows_is_busy(comm))) {
        return RK_FLAG_MAY_END_ALONE;
    }
    RkWord handle = context->args[call->comm] & rk_recorder.abi.handle_mask;
    return call->among_neighbours && rk_neighbours_record(comm, handle) ? RK_FLAG_AMONG_NEIGHBOURS
                                                                        : 0;
}

// Only arguments that MPI calls significant on this rank are read: the others may hold anything.
// Across an intercommunicator neither root nor size is the same on all ranks.
static RkLedgerOp describe(const RkCallContext *context, int comm)
{
    const RkCall *call = context->call;
    RkLedgerOp op = {.kind = RK_OP_UNKNOWN, .call = call->id, .peer = RK_ABSENT};
    rk_datatypes_describe(&op, context, 0);
    if (comm < 0) {
        return op;
    }
    op.kind = RK_OP_COLLECTIVE;
    op.comm = comm;
    op.site = rk_call_site();
    op.flags = find_flags(context, comm);
    const RkLedgerComm *entry = &rk_recorder.page->comms[comm];
    if (!entry->inter) {
        int root = rk_int_arg(context, call->peer);
        op.peer = call->peer && root >= 0 && root < entry->peers ? root : RK_ABSENT;
        op.reduction = call->reduction ? find_reduction(context->args[call->reduction]) : 0;
        rk_datatypes_describe(
            &op, context, call->root_count && root == entry->rank ? call->root_count : call->count);
    }
    return op;
}

void rk_enter_collective(RkCallContext *context)
{
    rk_lock();
    int comm = rk_comms_find(context);
    rk_unlock();
    context->op = describe(context, comm);

    rk_change_begin();
    if (comm >= 0) {
        rk_history_add_collective(&context->op);
    }
    RkLedgerThread *slot = rk_show_call(context->call);
    slot->ops[0] = context->op;
    slot->testing = context->call->request && !context->call->persistent;
    if (context->call->frees) {
        rk_comms_retire(comm);
    }
    rk_change_end();
    context->leave = leave_collective;
}

void rk_enter_opaque(RkCallContext *context)
{
    const RkCall *call = context->call;
    context->op = describe(context, RK_NO_SLOT);
    rk_change_begin();
    rk_show_call(call)->ops[0] = context->op;
    int comm = call->comm ? rk_comms_find(context) : RK_NO_SLOT;
    if (comm >= 0) {
        rk_recorder.page->comms[comm].gaps |= call->gap;
    } else if (!call->comm) {
        rk_recorder.page->header.gaps |= call->gap;
    }
    rk_change_end();
    context->leave = leave_collective;
}

static void leave_comm_free(RkCallContext *context, bool succeeded)
{
    // MPI may have reused the handle in another thread by now, which has then retired the entry.
    rk_lock();
    int comm = rk_slots_find(&rk_comm_slots, rk_comm_slots.slots[context->op.comm].key);
    if (succeeded && comm == context->op.comm &&
        rk_recorder.page->comms[comm].id == context->op.number) {
        rk_comms_retire(comm);
    }
    rk_unlock();
}

// The handle stays known until MPI returns, since an attribute's callback may still send on it.
void rk_enter_comm_free(RkCallContext *context)
{
    rk_lock();
    int comm = rk_comms_find(context);
    if (comm >= 0) {
        context->op = (RkLedgerOp){.comm = comm, .number = rk_recorder.page->comms[comm].id};
        context->leave = leave_comm_free;
    }
    rk_unlock();
}

void rk_enter_set_name(RkCallContext *context)
{
    const char *name = (const char *)context->args[context->call->text];
    rk_change_begin();
    int comm = rk_comms_find(context);
    if (comm >= 0 && name) {
        snprintf(rk_recorder.page->comms[comm].name, RK_LEDGER_NAME_BYTES, "%s", name);
    }
    rk_change_end();
}
