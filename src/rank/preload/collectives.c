/* Collectives, which include the calls that create communicators and windows. */
#include "rank/preload/comms.h"
#include "rank/preload/families.h"

#include <stdio.h>

static void leave_collective(RkVisit *visit, bool succeeded)
{
    const RkCall *call = visit->call;
    if (succeeded && call->created) {
        rk_comms_add_created(visit, &visit->op);
    }
    rk_change_begin();
    if (succeeded && call->request) {
        rk_requests_add(visit, &visit->op);
    }
    rk_show_return();
    rk_change_end();
}

// Only arguments that MPI calls significant on this rank are read: the others may hold anything.
// Across an intercommunicator neither root nor size is the same on all ranks.
static RkLedgerOp describe(const RkVisit *visit, int comm)
{
    const RkCall *call = visit->call;
    RkLedgerOp op = {
        .kind = RK_OP_UNKNOWN, .call = call->id, .peer = RK_ABSENT, .bytes = RK_ABSENT};
    if (comm < 0) {
        return op;
    }
    op.kind = RK_OP_COLLECTIVE;
    op.comm = comm;
    const RkLedgerComm *entry = &rk_recorder.page->comms[comm];
    if (!entry->inter) {
        int root = rk_int_arg(visit, call->peer);
        op.peer = call->peer && root >= 0 && root < entry->peers ? root : RK_ABSENT;
        op.bytes = rk_bytes_arg(visit, call->root_count && root == entry->rank ? call->root_count
                                                                               : call->count);
    }
    return op;
}

void rk_enter_collective(RkVisit *visit)
{
    rk_lock();
    int comm = rk_comms_find(visit);
    rk_unlock();
    visit->op = describe(visit, comm);

    rk_change_begin();
    if (comm >= 0) {
        RkLedgerComm *entry = &rk_recorder.page->comms[comm];
        visit->op.number = ++entry->collectives;
        entry->recent[visit->op.number % RK_LEDGER_RECENT] = visit->op;
    }
    RkLedgerThread *slot = rk_show_call(visit->call);
    slot->ops[0] = visit->op;
    slot->testing = visit->call->request != 0;
    if (visit->call->frees) {
        rk_comms_retire(comm);
    }
    rk_change_end();
    visit->leave = leave_collective;
}

void rk_enter_opaque(RkVisit *visit)
{
    const RkCall *call = visit->call;
    visit->op = describe(visit, RK_NO_SLOT);
    rk_change_begin();
    rk_show_call(call)->ops[0] = visit->op;
    int comm = call->comm ? rk_comms_find(visit) : RK_NO_SLOT;
    if (comm >= 0) {
        rk_recorder.page->comms[comm].gaps |= call->gap;
    } else if (!call->comm) {
        rk_recorder.page->header.gaps |= call->gap;
    }
    rk_change_end();
    visit->leave = leave_collective;
}

static void leave_comm_free(RkVisit *visit, bool succeeded)
{
    // Another thread may have been given the handle by now, and has then retired the entry.
    rk_lock();
    int comm = rk_slots_find(&rk_comm_slots, rk_comm_slots.slots[visit->op.comm].key);
    if (succeeded && comm == visit->op.comm &&
        rk_recorder.page->comms[comm].id == visit->op.number) {
        rk_comms_retire(comm);
    }
    rk_unlock();
}

// The handle stays known until MPI returns, since an attribute's callback may still send on it.
void rk_enter_comm_free(RkVisit *visit)
{
    rk_lock();
    int comm = rk_comms_find(visit);
    if (comm >= 0) {
        visit->op = (RkLedgerOp){.comm = comm, .number = rk_recorder.page->comms[comm].id};
        visit->leave = leave_comm_free;
    }
    rk_unlock();
}

void rk_enter_set_name(RkVisit *visit)
{
    const char *name = (const char *)visit->args[visit->call->text];
    rk_change_begin();
    int comm = rk_comms_find(visit);
    if (comm >= 0 && name) {
        snprintf(rk_recorder.page->comms[comm].name, RK_LEDGER_NAME_BYTES, "%s", name);
    }
    rk_change_end();
}
