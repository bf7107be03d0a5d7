/* One-sided communication: locks, post/start/complete/wait, and the transfers between them. What
 * is counted for each peer is in the window's channels; see RkWindowTag.
 *
 * MPI may take a lock, or wait for a post, as late as the call that ends the epoch. So every call
 * in an epoch is shown as waiting for what the epoch needs.
 *
 * A rank may also wait by fetching the same element again and again. That, with the locks and
 * flushes around it, counts as polling and not as progress. */
#include "rank/preload/comms.h"
#include "rank/preload/datatypes.h"
#include "rank/preload/families.h"

#include <stdlib.h>
#include <string.h>

enum {
    // To move more than this may take long, through no other rank's fault.
    PROMPT_BYTES = 1 << 20,
    // To fetch more than this is work, and not polling.
    FLAG_BYTES = 64,
};

/** The ranks, within the window, of an open epoch. */
typedef struct {
    int *ranks;
    int size, room;
} Group;

typedef struct {
    uint64_t id; // Of the window that this is about.
    int locks;
    Group access, exposure;
    int64_t unflushed_bytes;
    int target; // Of those bytes, or RK_ANY if they have several.
} Window;

static _Thread_local struct {
    RkWord place[3];  // The window, target and displacement of the thread's last fetch, or zeros.
    uint64_t version; // The ledger's, after the thread's last call on a window.
    bool repeats;
} fetch;

static uint64_t load_version(void)
{
    return __atomic_load_n(&rk_recorder.page->header.version, __ATOMIC_RELAXED);
}

// Begins a change of the ledger, which is not counted as progress while the thread polls.
static void begin_change(void)
{
    if (fetch.repeats) {
        rk_lock();
    } else {
        rk_change_begin();
    }
}

static void end_change(void)
{
    if (fetch.repeats) {
        rk_unlock();
    } else {
        rk_change_end();
    }
    fetch.version = load_version();
}

// Decides whether the call is part of polling, and begins the change for its entry.
static void begin_call(const RkCallContext *context, bool is_small_fetch)
{
    const RkCall *call = context->call;
    bool may_poll =
        is_small_fetch || (call->family >= RK_FAMILY_LOCK && call->family <= RK_FAMILY_FLUSH);
    if (!may_poll || fetch.version != load_version()) {
        fetch.repeats = false;
        fetch.place[0] = 0;
    }
    if (is_small_fetch) {
        RkWord place[] = {context->args[call->comm] & rk_recorder.abi.handle_mask,
                          rk_int_arg(context, call->peer), context->args[call->peer + 1]};
        fetch.repeats = memcmp(place, fetch.place, sizeof place) == 0;
        memcpy(fetch.place, place, sizeof place);
    }
    begin_change();
}

// Needs the lock.
static Window *window_at(int comm)
{
    static Window windows[RK_LEDGER_COMMS];
    Window *window = &windows[comm];
    if (RK_RARELY(window->id != rk_recorder.page->comms[comm].id)) {
        free(window->access.ranks);
        free(window->exposure.ranks);
        *window = (Window){.id = rk_recorder.page->comms[comm].id};
    }
    return window;
}

bool rk_windows_is_busy(int window)
{
    rk_lock();
    bool is_busy = window_at(window)->unflushed_bytes > PROMPT_BYTES;
    rk_unlock();
    return is_busy;
}

void rk_windows_note_fence(int window)
{
    window_at(window)->unflushed_bytes = 0;
}

// Sets the call's operation to one of @kind, with its target or all, and returns its window. Gives
// an RK_OP_UNKNOWN and NULL if either is not known. Needs the lock.
static Window *describe(RkCallContext *context, RkOpKind kind)
{
    const RkCall *call = context->call;
    int comm = rk_comms_find(context);
    int peer = call->peer ? rk_int_arg(context, call->peer) : RK_ANY;
    context->op = (RkLedgerOp){.kind = RK_OP_UNKNOWN, .call = call->id};
    if (comm < 0 || (call->peer && (uint32_t)peer >= rk_last_comm.peers)) {
        return NULL;
    }
    Window *window = window_at(comm);
    context->op.kind = kind;
    context->op.comm = comm;
    context->op.peer = peer;
    context->op.count = window->unflushed_bytes;
    context->op.type_bytes = 1;
    context->op.flags = window->unflushed_bytes > PROMPT_BYTES ? RK_FLAG_MAY_END_ALONE : 0;
    return window;
}

// Shows the call with its operation, and ends the open change.
static void show(RkCallContext *context, void (*leave)(RkCallContext *context, bool succeeded))
{
    rk_show_call(context->call)->ops[0] = context->op;
    end_change();
    context->leave = leave;
}

// Begins the change for a call's return. Returns its window if there is something to record.
static Window *begin_return(const RkCallContext *context, bool succeeded)
{
    begin_change();
    if (fetch.repeats) {
        rk_show_poll(context->call);
        rk_thread.slot->ops[0].kind = RK_OP_NONE; // Any rank may write what it waits for.
    } else {
        rk_show_return();
    }
    return succeeded && context->op.kind != RK_OP_UNKNOWN ? window_at(context->op.comm) : NULL;
}

static RkLedgerChannel *lock_channel(const RkLedgerOp *op)
{
    return op->peer == RK_ANY ? rk_comms_channel(op->comm, 0, RK_TAG_LOCK_ALL)
                              : rk_comms_channel(op->comm, op->peer, RK_TAG_LOCK);
}

static void leave_lock(RkCallContext *context, bool succeeded)
{
    Window *window = begin_return(context, succeeded);
    if (window) {
        RkLedgerChannel *channel = lock_channel(&context->op);
        RkLedgerSeries *last = rk_comms_sends(channel);
        context->op.number = ++channel->sent;
        window->locks++;
        if (last) {
            last->op = context->op;
        }
    }
    end_change();
}

void rk_enter_lock(RkCallContext *context)
{
    const RkCall *call = context->call;
    const RkAbi *abi = &rk_recorder.abi;
    bool exclusive = call->lock_type && rk_int_arg(context, call->lock_type) == abi->lock_exclusive;
    bool unchecked = rk_int_arg(context, call->assertion) & abi->mode_nocheck;
    uint16_t site = rk_call_site();
    begin_call(context, false);
    describe(context, RK_OP_LOCK);
    context->op.site = site;
    context->op.flags |=
        (exclusive ? RK_FLAG_EXCLUSIVE : 0) | (unchecked ? RK_FLAG_UNCHECKED : RK_FLAG_ACQUIRES);
    show(context, leave_lock);
}

static void leave_flush(RkCallContext *context, bool succeeded)
{
    Window *window = begin_return(context, succeeded);
    if (window && context->call->family == RK_FAMILY_UNLOCK) {
        lock_channel(&context->op)->received++;
        window->locks--;
    }
    if (window && !context->call->local &&
        (!window->locks || context->op.peer == RK_ANY || context->op.peer == window->target)) {
        window->unflushed_bytes = 0;
    }
    end_change();
}

void rk_enter_flush(RkCallContext *context)
{
    begin_call(context, false);
    describe(context, RK_OP_LOCK);
    show(context, leave_flush);
}

static void leave_transfer(RkCallContext *context, bool succeeded)
{
    begin_return(context, succeeded);
    if (succeeded && context->call->request) {
        rk_requests_add(context, &context->op);
    }
    end_change();
}

// Returns more than PROMPT_BYTES if the size is not known.
static int64_t count_transferred_bytes(const RkCallContext *context)
{
    if (!context->call->count) {
        return 1; // One element.
    }
    RkLedgerOp data;
    rk_datatypes_describe(&data, context, context->call->count);
    bool is_small = data.count >= 0 && data.count <= PROMPT_BYTES && data.type_bytes >= 0 &&
                    data.type_bytes <= PROMPT_BYTES;
    return is_small ? data.count * data.type_bytes : PROMPT_BYTES + 1;
}

void rk_enter_transfer(RkCallContext *context)
{
    int64_t bytes = count_transferred_bytes(context);
    RkLedgerOp *op = &context->op;
    begin_call(context, context->call->fetches && bytes <= FLAG_BYTES);
    Window *window = describe(context, RK_OP_LOCK);
    if (window) {
        bool has_other_target = window->unflushed_bytes && window->target != op->peer;
        window->target = has_other_target ? RK_ANY : op->peer;
        window->unflushed_bytes += window->unflushed_bytes > PROMPT_BYTES ? 0 : bytes;
        op->flags = window->unflushed_bytes > PROMPT_BYTES ? RK_FLAG_MAY_END_ALONE : 0;
        op->kind = window->locks ? RK_OP_LOCK : window->access.size ? RK_OP_ACCESS : RK_OP_UNKNOWN;
    }
    show(context, leave_transfer);
}

// Counts a call, or if @is_return its return, for each rank of @group. Needs an open change.
static void count(int comm, const Group *group, RkWindowTag tag, bool is_return)
{
    for (int i = 0; i < group->size; i++) {
        RkLedgerChannel *channel = rk_comms_channel(comm, group->ranks[i], tag);
        ++*(is_return ? &channel->received : &channel->sent);
    }
}

static bool fill_group(Group *group, int comm, const int *world_ranks, int size)
{
    if (size > group->room) {
        free(group->ranks);
        group->ranks = malloc(size * sizeof(int));
        group->room = group->ranks ? size : 0;
    }
    for (group->size = 0; group->size < size && group->ranks; group->size++) {
        group->ranks[group->size] = rk_comms_rank_of(comm, world_ranks[group->size]);
        if (group->ranks[group->size] < 0) {
            break;
        }
    }
    return group->size == size;
}

static void open_epoch(RkCallContext *context, RkWindowTag tag)
{
    const RkAbi *abi = &rk_recorder.abi;
    RkWord handle = context->args[context->call->group] & abi->handle_mask;
    int size = 0;
    const int *ranks =
        handle && handle != abi->group_null ? rk_comms_world_ranks(handle, &size) : NULL;
    begin_call(context, false);
    Window *window = describe(context, RK_OP_ACCESS);
    if (window) {
        Group *group = tag == RK_TAG_ACCESS ? &window->access : &window->exposure;
        if (!ranks || !fill_group(group, context->op.comm, ranks, size)) {
            rk_recorder.page->comms[context->op.comm].gaps |= RK_GAP_OVERFLOW;
        }
        count(context->op.comm, group, tag, false);
    }
    // A post waits for nobody.
    context->op.kind = tag == RK_TAG_ACCESS ? context->op.kind : RK_OP_UNKNOWN;
    show(context, leave_transfer);
}

void rk_enter_win_post(RkCallContext *context)
{
    open_epoch(context, RK_TAG_EXPOSURE);
}

void rk_enter_win_start(RkCallContext *context)
{
    open_epoch(context, RK_TAG_ACCESS);
}

static void leave_win_complete(RkCallContext *context, bool succeeded)
{
    Window *window = begin_return(context, succeeded);
    if (window) {
        count(context->op.comm, &window->access, RK_TAG_ACCESS, true);
        window->access.size = 0;
        window->unflushed_bytes = 0;
    }
    end_change();
}

void rk_enter_win_complete(RkCallContext *context)
{
    begin_call(context, false);
    Window *window = describe(context, RK_OP_ACCESS);
    if (window) {
        count(context->op.comm, &window->access, RK_TAG_COMPLETE, false);
    }
    show(context, leave_win_complete);
}

static void leave_win_wait(RkCallContext *context, bool succeeded)
{
    const RkCall *call = context->call;
    if (succeeded && call->flag && !*(const int *)context->args[call->flag]) {
        rk_show_poll(call);
        return;
    }
    Window *window = begin_return(context, succeeded);
    if (window) {
        count(context->op.comm, &window->exposure, RK_TAG_EXPOSURE, true);
        window->exposure.size = 0;
    }
    end_change();
}

void rk_enter_win_wait(RkCallContext *context)
{
    if (!context->call->flag) {
        begin_call(context, false);
        describe(context, RK_OP_EXPOSURE);
        show(context, leave_win_wait);
        return;
    }
    fetch.repeats = false;
    RkLedgerThread *slot = rk_show_test(context->call);
    rk_lock();
    describe(context, RK_OP_EXPOSURE);
    slot->ops[0].kind = RK_OP_NONE;
    slot->ops[1] = context->op;
    rk_unlock();
    context->leave = leave_win_wait;
}
