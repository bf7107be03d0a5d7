#include "node/runtimes/ledger_tables.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

enum {
    // Enough to match the collectives that are in progress.
    SHORT_HISTORY = 8,
};

#define REDUCTION_NAME(NAME, name) [RK_REDUCTION_##NAME] = "MPI_" #NAME,
static const char *const reductions[RK_N_REDUCTIONS] = {RK_REDUCTIONS(REDUCTION_NAME)};

const char *rk_ledger_intern_name(const char name[RK_LEDGER_NAME_BYTES])
{
    g_autofree char *text = g_strndup(name, RK_LEDGER_NAME_BYTES);
    return rk_text_intern(text);
}

static const char *call_name(const RkLedgerReading *reading, uint16_t call)
{
    return reading->call_names[call < RK_LEDGER_CALLS ? call : 0];
}

static uint64_t comm_id(const RkLedgerReading *reading, uint16_t comm)
{
    return comm < RK_LEDGER_COMMS ? reading->page->comms[comm].id : 0;
}

// Returns a value that no valid ledger holds if @comm has no rank @peer.
static int32_t world_rank(const RkLedgerReading *reading, uint16_t comm, int32_t peer)
{
    const RkLedgerPage *page = reading->page;
    uint32_t n_runs = comm_id(reading, comm) ? page->comms[comm].n_runs : 0;
    for (uint32_t i = 0; i < MIN(n_runs, RK_LEDGER_RUNS) && peer >= 0; i++) {
        RkLedgerRun run = page->runs[comm][i];
        if (peer < run.count) {
            return (int32_t)(run.first + (int64_t)run.stride * peer);
        }
        peer -= MAX(run.count, 0);
    }
    return INT32_MIN;
}

static void describe_data(const RkLedgerReading *reading, const RkLedgerOp *op,
                          RkMpiOperation *copy)
{
    bool is_known = op->count >= 0 && (op->type_bytes >= 0 || op->count == 0);
    if (!is_known || __builtin_mul_overflow(op->count, op->type_bytes, &copy->bytes)) {
        copy->bytes = RK_ABSENT;
    }
    copy->count = op->count;
    copy->buffer = op->buffer;
    if (op->datatype && op->datatype < RK_LEDGER_DATATYPES) {
        copy->datatype = rk_ledger_intern_name(reading->page->datatype_names[op->datatype]);
    }
    if (op->reduction && op->reduction < RK_N_REDUCTIONS) {
        copy->reduction = rk_text_intern(reductions[op->reduction]);
    }
}

static RkMpiOperation convert(const RkLedgerReading *reading, RkLedgerOp op)
{
    RkMpiOperation copy = {.call = call_name(reading, op.call)};
    copy.comm = op.kind > RK_OP_UNKNOWN ? comm_id(reading, op.comm) : 0;
    copy.kind = copy.comm ? op.kind : RK_OP_UNKNOWN;
    if (copy.comm) {
        bool is_rank = op.kind != RK_OP_COLLECTIVE && op.peer != RK_ANY;
        copy.peer = is_rank ? world_rank(reading, op.comm, op.peer) : op.peer;
        copy.tag = op.tag;
        copy.number = (int64_t)op.number;
        copy.site = op.site;
        copy.exclusive = op.flags & RK_FLAG_EXCLUSIVE;
        copy.acquires = op.flags & RK_FLAG_ACQUIRES;
        copy.may_end_alone = op.flags & RK_FLAG_MAY_END_ALONE;
        copy.among_neighbours = op.flags & RK_FLAG_AMONG_NEIGHBOURS;
        copy.partitioned = op.flags & RK_FLAG_PARTITIONED;
        copy.unready = op.unready;
        describe_data(reading, &op, &copy);
    }
    return copy;
}

// The rank shows one operation for a whole epoch. The copy has one for each of the epoch's peers.
static void add_epoch(const RkLedgerReading *reading, RkLedgerOp op, int32_t tid)
{
    int32_t tag = op.kind == RK_OP_ACCESS ? RK_TAG_ACCESS : RK_TAG_EXPOSURE, peer = op.peer;
    for (uint32_t i = 0; i < MIN(reading->header.n_channels, RK_LEDGER_CHANNELS); i++) {
        RkLedgerChannel channel = reading->page->channels[i];
        if (channel.comm == op.comm && channel.tag == tag && channel.sent > channel.received &&
            (peer == RK_ANY || peer == channel.peer)) {
            op.peer = channel.peer;
            op.number = channel.sent;
            RkMpiOperation copy = convert(reading, op);
            copy.tid = tid;
            g_array_append_val(reading->copy->operations, copy);
        }
    }
}

static void add_operation(const RkLedgerReading *reading, RkLedgerOp op, int32_t tid)
{
    if (op.kind == RK_OP_ACCESS || op.kind == RK_OP_EXPOSURE) {
        // Only a thread is in such a call, so the search is not made for thousands of requests.
        if (tid) {
            add_epoch(reading, op, tid);
        }
    } else if (op.kind != RK_OP_NONE) {
        RkMpiOperation copy = convert(reading, op);
        copy.tid = tid;
        g_array_append_val(reading->copy->operations, copy);
    }
}

static void add_series(const RkLedgerReading *reading, GArray *list, RkLedgerSeries series)
{
    RkMpiOperation copy = convert(reading, series.op);
    bool is_send = rk_operation_is_message(&copy);
    copy.times = (int64_t)series.times;
    copy.last = (int64_t)(is_send ? series.op.number + series.times - 1 : series.last);
    copy.order = is_send ? (int64_t)series.last : 0;
    if (series.times && copy.comm) {
        g_array_append_val(list, copy);
    }
}

static void read_threads(const RkLedgerReading *reading)
{
    for (uint32_t i = 0; i < MIN(reading->header.n_threads, RK_LEDGER_THREADS); i++) {
        RkLedgerThread thread = reading->page->threads[i];
        if (!thread.tid) {
            continue;
        }
        RkCaller caller = {
            .tid = thread.tid,
            .call = thread.call ? call_name(reading, thread.call) : NULL,
            .polled = thread.polled ? call_name(reading, thread.polled) : NULL,
            .polls = (int64_t)thread.polls,
            .blocked = thread.call && !thread.testing && !thread.nested,
            .needs_one = thread.needs_one,
        };
        g_array_append_val(reading->copy->callers, caller);
        for (size_t k = 0; reading->copy->whole && k < G_N_ELEMENTS(thread.ops); k++) {
            RkLedgerOp op = thread.ops[k];
            if ((thread.call && !thread.testing) || (thread.polled && op.call == thread.polled)) {
                add_operation(reading, op, thread.tid);
            }
        }
    }
}

static void read_requests(const RkLedgerReading *reading)
{
    const RkLedgerPage *page = reading->page;
    for (uint32_t i = 0; i < MIN(reading->header.n_requests, RK_LEDGER_REQUESTS); i++) {
        RkLedgerRequest request = page->requests[i];
        bool has_thread = request.thread && request.thread <= RK_LEDGER_THREADS;
        const RkLedgerThread *thread = has_thread ? &page->threads[request.thread - 1] : NULL;
        int32_t tid = thread && (request.awaited || thread->polled) ? thread->tid : 0;
        if (request.active) {
            add_operation(reading, request.op, tid);
        }
    }
}

static const char *name_comm(const RkLedgerReading *reading, const RkLedgerComm *comm)
{
    if (comm->name[0]) {
        const char *name = rk_ledger_intern_name(comm->name);
        return comm->kind == RK_COMM_FILE ? rk_text_intern_printf("the file %s", name) : name;
    }
    const char *noun = comm->kind == RK_COMM_WINDOW       ? "window"
                       : comm->kind == RK_COMM_FILE       ? "file"
                       : comm->kind == RK_COMM_PERSISTENT ? "request"
                                                          : "communicator";
    return rk_text_intern_printf("a %s from %s", noun, call_name(reading, comm->origin));
}

static void read_comm(const RkLedgerReading *reading, uint32_t index)
{
    RkLedgerComm comm = reading->page->comms[index];
    if (!comm.id) {
        return;
    }
    RkComm copy = {comm.id, name_comm(reading, &comm), (int64_t)comm.collectives, comm.gaps,
                   comm.kind};
    g_array_append_val(reading->copy->comms, copy);
    uint64_t length = MIN(comm.n_series, reading->with_history ? RK_LEDGER_RECENT : SHORT_HISTORY);
    for (uint64_t i = comm.n_series - length; i != comm.n_series; i++) {
        add_series(reading, reading->copy->recent,
                   reading->page->recent[index][i % RK_LEDGER_RECENT]);
    }
    for (uint32_t i = 0; i < MIN(comm.n_neighbours, RK_LEDGER_NEIGHBOURS); i++) {
        int32_t rank = world_rank(reading, index, reading->page->neighbours[index][i]);
        g_array_append_vals(reading->copy->neighbours, &(RkMemberRun){comm.id, rank, 1, 1}, 1);
    }
    for (uint32_t i = 0; i < MIN(comm.n_runs, RK_LEDGER_RUNS); i++) {
        RkLedgerRun run = reading->page->runs[index][i];
        int64_t last = run.first + (int64_t)run.stride * ((int64_t)run.count - 1);
        RkMemberRun members = {comm.id, MIN(run.first, last), ABS((int64_t)run.stride), run.count};
        g_array_append_val(reading->copy->members, members);
    }
}

static void read_window_channel(const RkLedgerReading *reading, uint32_t index,
                                const RkChannel *channel)
{
    bool is_post = channel->tag == RK_TAG_EXPOSURE;
    if (is_post || channel->tag == RK_TAG_COMPLETE) {
        RkEpochs epochs = {channel->comm, channel->peer, is_post ? channel->sent : 0,
                           is_post ? 0 : channel->sent};
        g_array_append_val(reading->copy->epochs, epochs);
    } else if (channel->tag >= RK_TAG_LOCK && channel->sent > channel->received) {
        RkMpiOperation lock = convert(reading, reading->page->sends[index][0].op);
        if (lock.kind == RK_OP_LOCK && lock.acquires) {
            g_array_append_val(reading->copy->locks, lock);
        }
    }
}

// The entries that a channel has not filled yet may hold the sends of one that was swept away.
static void read_sends(const RkLedgerReading *reading, uint32_t index,
                       const RkLedgerChannel *channel)
{
    RkLedgerSeries series[RK_LEDGER_SENDS];
    size_t n = 0;
    for (bool has_older = channel->sent; has_older && n < RK_LEDGER_SENDS; n++) {
        series[n] = reading->page->sends[index][(channel->newest - n) % RK_LEDGER_SENDS];
        has_older = series[n].op.number > 1;
    }
    while (n > 0) {
        add_series(reading, reading->copy->sends, series[--n]);
    }
}

static void read_channels(const RkLedgerReading *reading)
{
    for (uint32_t i = 0; i < MIN(reading->header.n_channels, RK_LEDGER_CHANNELS); i++) {
        RkLedgerChannel channel = reading->page->channels[i];
        if (!channel.sent && !channel.received) {
            continue;
        }
        RkChannel copy = {comm_id(reading, channel.comm),
                          world_rank(reading, channel.comm, channel.peer), channel.tag,
                          (int64_t)channel.sent, (int64_t)channel.received};
        if (copy.comm && reading->page->comms[channel.comm].kind == RK_COMM_WINDOW) {
            read_window_channel(reading, i, &copy);
            continue;
        }
        g_array_append_val(reading->copy->channels, copy);
        if (reading->with_history) {
            read_sends(reading, i, &channel);
        }
    }
}

// The rank counts a blocking send only on its return, which keeps that work off the message's path.
static void count_sends_in_progress(RkRankLedger *copy)
{
    RK_FOREACH_VALUE (RkMpiOperation, op, copy->operations) {
        if (op->kind < RK_OP_SEND || op->kind >= RK_OP_RECEIVE || op->number != 0) {
            continue;
        }
        RK_FOREACH_VALUE (RkChannel, channel, copy->channels) {
            if (channel->comm == op->comm && channel->peer == op->peer && channel->tag == op->tag) {
                op->number = channel->sent += channel->sent < INT64_MAX;
            }
        }
        if (op->number == 0) {
            RkChannel added = {op->comm, op->peer, op->tag, .sent = op->number = 1};
            g_array_append_val(copy->channels, added);
        }
    }
}

void rk_ledger_read_tables(const RkLedgerReading *reading)
{
    RkRankLedger *copy = reading->copy;
    read_threads(reading);
    if (!copy->whole) {
        return;
    }
    for (uint32_t i = 0; i < MIN(reading->header.n_comms, RK_LEDGER_COMMS); i++) {
        read_comm(reading, i);
    }
    read_requests(reading);
    read_channels(reading);
    count_sends_in_progress(copy);
    for (uint32_t i = 0;
         reading->with_history && i < MIN(reading->header.n_tallies, RK_LEDGER_TALLIES); i++) {
        add_series(reading, copy->tallies, reading->page->tallies[i]);
    }
}
