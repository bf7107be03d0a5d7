/* Nonblocking and persistent requests, and the calls that complete them.
 *
 * A handle does not name one request. MPI gives the same handle to all sends that complete at once,
 * and may reuse a completed one in another thread before we see the wait return. So a wait claims
 * its entries on the way in, by unlinking them, and links again those that it leaves pending. */
#include "rank/preload/families.h"
#include "rank/preload/messages.h"

static RkSlots slots = RK_SLOTS(RK_LEDGER_REQUESTS);
static int64_t unrecorded; // Live requests that found no room.

static struct {
    bool persistent;
    uint32_t partitions; // Of a partitioned send.
    int twin;            // 1 + the slot of the receive of an MPI_Isendrecv, which is never linked.
} states[RK_LEDGER_REQUESTS];

static RkWord handle_arg(const RkCallContext *context, int index)
{
    const RkAbi *abi = &rk_recorder.abi;
    RkWord argument = context->args[context->call->request];
    return context->call->by_value ? argument & abi->handle_mask
                                   : rk_abi_handle_at(abi, argument, index);
}

static int count_requests(const RkCallContext *context)
{
    int count = context->call->count ? rk_int_arg(context, context->call->count) : 1;
    return count > 0 && context->args[context->call->request] ? count : 0;
}

static void add_gap(const RkLedgerOp *op, RkGap gap)
{
    if (op->kind > RK_OP_UNKNOWN) {
        rk_recorder.page->comms[op->comm].gaps |= gap;
    }
}

static RkLedgerRequest *twin_of(int slot)
{
    return &rk_recorder.page->requests[states[slot].twin - 1];
}

static void release(int slot)
{
    RkLedgerRequest *request = &rk_recorder.page->requests[slot];
    if (RK_RARELY(states[slot].twin)) {
        *twin_of(slot) = (RkLedgerRequest){0};
        rk_slots_release(&slots, states[slot].twin - 1);
    }
    if (states[slot].persistent && request->op.kind == RK_OP_COLLECTIVE) {
        rk_comms_retire(request->op.comm);
    }
    *request = (RkLedgerRequest){0};
    rk_slots_release(&slots, slot);
    rk_recorder.page->header.live_requests--;
}

static int add(const RkCallContext *context, const RkLedgerOp *op)
{
    int slot = rk_slots_take(&slots, handle_arg(context, 0));
    if (slot < 0) {
        add_gap(op, RK_GAP_OVERFLOW);
        return RK_NO_SLOT;
    }
    states[slot].persistent = context->call->persistent;
    states[slot].partitions = states[slot].twin = 0;
    rk_recorder.page->requests[slot] =
        (RkLedgerRequest){.op = *op, .active = !states[slot].persistent};
    rk_recorder.page->header.n_requests = slots.touched;
    return slot;
}

int rk_requests_add(const RkCallContext *context, const RkLedgerOp *op)
{
    int slot = add(context, op);
    rk_recorder.page->header.live_requests++;
    unrecorded += slot < 0;
    return slot;
}

// Partitioned requests with one envelope pair up in the order in which they were made, and not
// started. Counts are exact only while there is one at a time.
static void move_to_partitioned(RkLedgerOp *op, uint32_t partitions)
{
    int comm = op->kind > RK_OP_UNKNOWN ? rk_comms_obtain_partitioned(op->comm) : RK_NO_SLOT;
    if (comm < 0 || rk_message_is_wildcard(op)) {
        op->kind = op->kind == RK_OP_NONE ? RK_OP_NONE : RK_OP_UNKNOWN;
        return;
    }
    op->comm = comm;
    op->flags = RK_FLAG_PARTITIONED;
    op->count = __builtin_mul_overflow(op->count, partitions, &op->count) ? RK_ABSENT : op->count;
    for (uint32_t i = 0; i < slots.touched; i++) {
        const RkLedgerOp *other = &rk_recorder.page->requests[i].op;
        if (other->comm == comm && other->kind == op->kind && other->peer == op->peer &&
            other->tag == op->tag) {
            add_gap(op, RK_GAP_UNRECORDED);
        }
    }
}

// Records the receive of an MPI_Isendrecv, whose send is in @slot.
static void add_twin(const RkCallContext *context, int slot, RkLedgerOp *op)
{
    rk_message_address(op, context, context->call->source);
    rk_message_begin(op);
    // MPICH does not give the envelope in the status of such a request.
    if (slot < 0 || rk_message_is_wildcard(op)) {
        add_gap(op, RK_GAP_UNRECORDED);
        op->kind = op->kind == RK_OP_NONE ? RK_OP_NONE : RK_OP_UNKNOWN;
    }
    int twin = slot >= 0 ? add(context, op) : RK_NO_SLOT;
    if (twin >= 0) {
        rk_slots_unlink(&slots, twin);
        slots.slots[twin].key = 0;
        states[slot].twin = twin + 1;
    }
}

static void leave_post(RkCallContext *context, bool succeeded)
{
    const RkCall *call = context->call;
    RkLedgerOp op = rk_message_new(context, false), second;
    op.site = rk_call_site();
    if (RK_RARELY(call->source)) {
        second = rk_message_new(context, true);
        second.site = op.site;
    }
    rk_change_begin();
    if (succeeded) {
        rk_message_address(&op, context, call->peer);
        uint32_t partitions = rk_int_arg(context, call->partitions);
        if (RK_RARELY(call->partitions)) {
            move_to_partitioned(&op, partitions);
        } else if (!call->persistent) {
            rk_message_begin(&op);
        }
        int slot = rk_requests_add(context, &op);
        if (slot >= 0 && op.kind == RK_OP_SEND) {
            states[slot].partitions = partitions;
        }
        if (RK_RARELY(call->source)) {
            add_twin(context, slot, &second);
        }
    }
    rk_show_return();
    rk_change_end();
}

// These calls never wait, so all is recorded in one change, after the message has left. Until then
// the thread is shown as in a test, which no deadlock proof counts as blocked.
void rk_enter_post(RkCallContext *context)
{
    rk_show_test(context->call);
    context->leave = leave_post;
}

// Claims the call's requests. Their slots go to the thread's scratch memory, which also has room
// for a status each. Returns whether any needs its status to be counted. Needs the lock.
static bool claim(RkCallContext *context, bool awaited)
{
    RkLedgerPage *page = rk_recorder.page;
    int count = count_requests(context);
    int *claimed = rk_recorder_scratch((count + 1) * (sizeof(RkStatus) + sizeof(RkWord)));
    page->header.gaps |= claimed ? 0 : RK_GAP_OVERFLOW;
    context->n_requests = claimed ? count : 0;
    context->has_unknown_request = false;
    bool has_wildcard = false;
    for (int i = 0; i < context->n_requests; i++) {
        RkWord handle = handle_arg(context, i);
        bool is_null = handle == rk_recorder.abi.request_null;
        claimed[i] = is_null ? RK_NO_SLOT : rk_slots_find(&slots, handle);
        context->has_unknown_request |= !is_null && claimed[i] < 0;
        if (claimed[i] >= 0) {
            RkLedgerRequest *request = &page->requests[claimed[i]];
            rk_slots_unlink(&slots, claimed[i]);
            request->thread = rk_thread.slot - page->threads + 1;
            request->awaited = awaited;
            if (RK_RARELY(states[claimed[i]].twin)) {
                twin_of(claimed[i])->thread = request->thread;
                twin_of(claimed[i])->awaited = awaited;
            }
            has_wildcard |= rk_message_is_wildcard(&request->op);
        }
    }
    return has_wildcard;
}

static void unclaim(const RkCallContext *context)
{
    const int *claimed = rk_thread.scratch;
    for (int i = 0; i < context->n_requests; i++) {
        if (claimed[i] >= 0) {
            rk_recorder.page->requests[claimed[i]].awaited = false;
            if (RK_RARELY(states[claimed[i]].twin)) {
                twin_of(claimed[i])->awaited = false;
            }
            rk_slots_link(&slots, claimed[i]);
        }
    }
}

static void leave_start(RkCallContext *context, bool succeeded)
{
    const int *claimed = rk_thread.scratch;
    // A message keeps the site where its envelope was given.
    uint16_t site = 0;
    for (int i = 0; !site && i < context->n_requests; i++) {
        if (claimed[i] >= 0 && rk_recorder.page->requests[claimed[i]].op.kind == RK_OP_COLLECTIVE) {
            site = rk_call_site();
        }
    }
    rk_change_begin();
    for (int i = 0; succeeded && i < context->n_requests; i++) {
        if (claimed[i] >= 0) {
            RkLedgerRequest *request = &rk_recorder.page->requests[claimed[i]];
            request->active = true;
            request->thread = 0;
            request->op.unready = states[claimed[i]].partitions;
            if (request->op.kind == RK_OP_COLLECTIVE) {
                request->op.site = site;
                rk_history_add_collective(&request->op);
            } else {
                rk_message_begin(&request->op);
            }
            // Open MPI returns a new handle if it still needs the old request for a buffered send.
            slots.slots[claimed[i]].key = handle_arg(context, i);
        }
    }
    unclaim(context);
    rk_show_return();
    rk_change_end();
}

void rk_enter_start(RkCallContext *context)
{
    rk_show_test(context->call);
    rk_lock();
    claim(context, false);
    rk_unlock();
    context->leave = leave_start;
}

/** Which of a call's requests have completed: @n, the first ones unless there are @indices. */
typedef struct {
    int n;
    const int *indices;
} Completed;

static Completed read_completed(const RkCallContext *context)
{
    const RkCall *call = context->call;
    if (call->peeks || (call->flag && !*(const int *)context->args[call->flag])) {
        return (Completed){0};
    }
    // MPI_UNDEFINED, which says that no request was active, is negative.
    if (call->outcount) {
        return (Completed){*(const int *)context->args[call->outcount],
                           (const int *)context->args[call->outcount + 1]};
    }
    const int *index = (const int *)context->args[call->index];
    return (Completed){index ? *index >= 0 : context->n_requests, index};
}

// Returns the place among the claimed of the @i-th completed request, or NULL if it is not one
// that we know as active.
static int *completed_slot(const RkCallContext *context, Completed completed, int i)
{
    int index = completed.indices ? completed.indices[i] : i;
    int *slot = index < context->n_requests ? (int *)rk_thread.scratch + index : NULL;
    return slot && *slot >= 0 && rk_recorder.page->requests[*slot].active ? slot : NULL;
}

static void finish(RkCallContext *context, Completed completed)
{
    RkWord status = context->args[context->call->status];
    rk_change_begin();
    for (int i = 0; i < completed.n; i++, status += rk_recorder.abi.status_bytes) {
        int *slot = completed_slot(context, completed, i);
        if (slot) {
            RkLedgerRequest *request = &rk_recorder.page->requests[*slot];
            rk_message_complete(&request->op, status);
            if (RK_RARELY(states[*slot].twin)) {
                rk_message_complete(&twin_of(*slot)->op, status);
            }
            request->active = false;
            if (!states[*slot].persistent) {
                release(*slot);
                *slot = RK_NO_SLOT;
            }
        } else if (RK_RARELY(unrecorded && context->has_unknown_request)) {
            unrecorded--;
            rk_recorder.page->header.live_requests--;
        }
    }
    unclaim(context);
    rk_show_return();
    rk_change_end();
}

static void lend_statuses(RkCallContext *context)
{
    RkWord *statuses = &context->args[context->call->status];
    if (context->call->status && *statuses == rk_recorder.abi.status_ignore) {
        *statuses = (RkWord)((RkWord *)rk_thread.scratch + context->n_requests);
    }
}

static bool needs_one(const RkCall *call)
{
    return call->index || call->outcount;
}

static void leave_wait(RkCallContext *context, bool succeeded)
{
    finish(context, succeeded ? read_completed(context) : (Completed){0});
}

void rk_enter_wait(RkCallContext *context)
{
    rk_change_begin();
    RkLedgerThread *slot = rk_show_call(context->call);
    slot->needs_one = needs_one(context->call);
    if (claim(context, true)) {
        lend_statuses(context);
    }
    if (context->has_unknown_request) {
        slot->ops[0] = (RkLedgerOp){.kind = RK_OP_UNKNOWN, .call = context->call->id};
    }
    rk_change_end();
    context->leave = leave_wait;
}

static void leave_test(RkCallContext *context, bool succeeded)
{
    Completed completed = succeeded ? read_completed(context) : (Completed){0};
    // A test of null or inactive requests succeeds too, and is no progress.
    bool progressed = completed.n > 0 && context->has_unknown_request;
    for (int i = 0; i < completed.n && !progressed; i++) {
        progressed = completed_slot(context, completed, i);
    }
    if (progressed) {
        finish(context, completed);
        return;
    }
    rk_lock();
    unclaim(context);
    rk_unlock();
    rk_show_poll(context->call);
}

void rk_enter_test(RkCallContext *context)
{
    rk_show_test(context->call)->needs_one = needs_one(context->call);
    rk_lock();
    if (claim(context, false)) {
        lend_statuses(context);
    }
    rk_unlock();
    context->leave = leave_test;
}

static int find_request(const RkCallContext *context)
{
    return count_requests(context) ? rk_slots_find(&slots, handle_arg(context, 0)) : RK_NO_SLOT;
}

// Another thread may be waiting for the request, which is then not linked.
static int find_partitioned_send(const RkCallContext *context)
{
    int slot = find_request(context);
    for (int i = 0; slot < 0 && i < (int)slots.touched; i++) {
        if (rk_recorder.page->requests[i].op.unready &&
            slots.slots[i].key == handle_arg(context, 0)) {
            slot = i;
        }
    }
    return slot;
}

void rk_enter_ready(RkCallContext *context)
{
    const RkCall *call = context->call;
    uint32_t ready = call->partitions ? (uint32_t)rk_int_arg(context, call->partitions)
                     : call->range    ? (uint32_t)rk_int_arg(context, call->range + 1) -
                                         (uint32_t)rk_int_arg(context, call->range) + 1
                                   : 1;
    rk_change_begin();
    int slot = find_partitioned_send(context);
    if (slot >= 0) {
        uint32_t *unready = &rk_recorder.page->requests[slot].op.unready;
        *unready -= ready < *unready ? ready : *unready;
    }
    rk_change_end();
}

void rk_enter_cancel(RkCallContext *context)
{
    rk_change_begin();
    int slot = find_request(context);
    if (slot >= 0) {
        add_gap(&rk_recorder.page->requests[slot].op, RK_GAP_CANCELLED);
    } else {
        // Another thread may have claimed it, so it can be on any communicator.
        rk_recorder.page->header.gaps |= RK_GAP_CANCELLED;
    }
    rk_change_end();
}

void rk_enter_request_free(RkCallContext *context)
{
    rk_change_begin();
    int slot = find_request(context);
    if (slot >= 0) {
        const RkLedgerRequest *request = &rk_recorder.page->requests[slot];
        if (request->active && request->op.kind == RK_OP_RECEIVE) {
            add_gap(&request->op, RK_GAP_CANCELLED);
        }
        if (states[slot].twin) {
            add_gap(&twin_of(slot)->op, RK_GAP_CANCELLED);
        }
        rk_slots_unlink(&slots, slot);
        release(slot);
    } else if (unrecorded) {
        unrecorded--;
        rk_recorder.page->header.live_requests--;
    }
    rk_change_end();
}
