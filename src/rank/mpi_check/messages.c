#include "rank/mpi_check/messages.h"

#include "rank/mpi_check/arguments.h"
#include "rank/mpi_check/buffers.h"
#include "rank/mpi_check/comms.h"
#include "rank/mpi_check/datatypes.h"
#include "rank/mpi_check/flights.h"
#include "rank/mpi_check/sites.h"
#include "rank/mpi_check/trace.h"

// From the handle that MPI_Mprobe has given to its RkTraceMessage.
static RkTable probed;

// A probe has found a message that another might have come before. So has the next receive.
static bool is_receive_timed;

void rk_messages_lose_order(void)
{
    static bool is_told;
    if (!is_told) {
        is_told = true;
        rk_trace_step(RK_TRACE_UNORDERED, 0, 0, 0);
    }
}

static RkTraceStep read_status(const RkComm *comm, RkWord status)
{
    const int *fields = (const int *)(status + rk_mpi.abi.source_offset);
    bool is_peer = fields[0] >= 0 && fields[0] < comm->n_peers;
    return (RkTraceStep){.source = is_peer ? comm->peers[fields[0]].world_rank : RK_TRACE_ANY,
                         .tag = fields[1]};
}

static void write_message(RkTraceMessage message, const RkBuffer *buffer, unsigned flags)
{
    RkTraceMessage *draft = rk_trace_draft();
    *draft = message;
    size_t bytes = rk_datatypes_write(buffer->type, buffer->count, (RkTraceData *)(draft + 1));
    rk_trace_commit(RK_TRACE_MESSAGE, flags, sizeof *draft + bytes);
}

static RkTraceMessage begin_message(RkMpiCall *call, const RkComm *comm, int peer, int tag)
{
    const RkAbi *abi = &rk_mpi.abi;
    return (RkTraceMessage){rk_trace_begin_operation(), comm->id,
                            peer == abi->any_source ? RK_TRACE_ANY : comm->peers[peer].world_rank,
                            tag == abi->any_tag ? RK_TRACE_ANY : tag, rk_site_of(call)};
}

static bool is_traced(const RkComm *comm, int peer)
{
    return comm && comm->id && peer != rk_mpi.abi.proc_null;
}

void rk_messages_post(RkMpiCall *call, const RkComm *comm, const RkMessage *message)
{
    if (!is_traced(comm, message->peer)) {
        return;
    }
    bool receives = message->flags & RK_TRACE_RECEIVES;
    RkTraceMessage traced = begin_message(call, comm, message->peer, message->tag);
    write_message(traced, &message->buffer,
                  message->flags | (receives && is_receive_timed ? RK_TRACE_TIMED : 0));
    is_receive_timed &= !receives;
    call->work.operations[receives] = traced.operation;
    call->work.has_wildcard |= traced.peer == RK_TRACE_ANY || traced.tag == RK_TRACE_ANY;
}

void rk_messages_complete(const RkComm *comm, const RkWork *work, RkWord status, unsigned flags)
{
    for (int i = 0; i < 2; i++) {
        if (!work->operations[i]) {
            continue;
        }
        RkTraceStep step = {.source = RK_TRACE_ANY, .tag = RK_TRACE_ANY};
        if (i == 1 && work->has_wildcard && !(flags & RK_TRACE_CANCELLED)) {
            step = status ? read_status(comm, status) : step;
            if (step.source == RK_TRACE_ANY) {
                rk_messages_lose_order();
            }
        }
        step.operation = work->operations[i];
        rk_trace_add(RK_TRACE_DONE, flags, &step, sizeof step);
    }
}

static void check_envelope(RkMpiCall *call, int peer, int tag, bool receives)
{
    const RkAbi *abi = &rk_mpi.abi;
    int value = rk_int_at(call, tag);
    if (!(receives && rk_int_at(call, peer) == abi->any_source)) {
        rk_arguments_check_peer(call, peer);
    }
    if ((value < 0 || value > rk_mpi.tag_ub) && !(receives && value == abi->any_tag)) {
        rk_refuse(call, tag,
                  (RkTraceMistake){RK_PROBLEM_BAD_TAG, .numbers = {value, rk_mpi.tag_ub}});
    }
}

static RkMessage read_message(RkMpiCall *call, const RkOperand *operand, int peer, int tag,
                              bool receives)
{
    check_envelope(call, peer, tag, receives);
    bool needs_no_peer = !receives && call->row->kind == RK_OP_BUFFERED_SEND;
    RkMessage message = {
        rk_buffers_read(call, operand, receives), rk_int_at(call, peer), rk_int_at(call, tag),
        (receives ? RK_TRACE_RECEIVES : 0) | (needs_no_peer ? RK_TRACE_NEEDS_NO_PEER : 0)};
    if (message.peer == rk_mpi.abi.proc_null) {
        message.buffer.type = NULL;
    }
    return message;
}

static void ensure_status(RkMpiCall *call)
{
    RkWord *status = &call->args[call->row->status];
    *status = *status == rk_mpi.abi.status_ignore ? (RkWord)&call->status : *status;
}

static void leave_blocking(RkMpiCall *call, bool succeeded)
{
    if (succeeded) {
        rk_messages_complete(call->comm, &call->work,
                             call->row->status ? call->args[call->row->status] : 0, 0);
    }
}

// The message is taken when the probe returns, but its receive says what it may hold.
static void leave_probe(RkMpiCall *call, bool succeeded)
{
    const RkCall *row = call->row;
    rk_messages_complete(call->comm, &call->work, 0, 0);
    if (!succeeded || (row->flag && !*(const int *)call->args[row->flag])) {
        return;
    }
    if (row->kind == RK_OP_PROBE) {
        is_receive_timed |= row->flag || rk_int_at(call, row->peer) == rk_mpi.abi.any_source ||
                            rk_int_at(call, row->tag) == rk_mpi.abi.any_tag;
        return;
    }
    if (!is_traced(call->comm, rk_int_at(call, row->peer))) {
        return;
    }
    RkTraceStep found = read_status(call->comm, call->args[row->status]);
    RkTraceMessage *message = malloc(sizeof *message);
    if (!message || !rk_table_set(&probed, rk_handle_behind(call, row->status - 1), message)) {
        free(message);
        rk_messages_lose_order();
        return;
    }
    *message = (RkTraceMessage){rk_trace_begin_operation(), call->comm->id, found.source, found.tag,
                                rk_site_of(call)};
    write_message(*message, &(RkBuffer){.count = 1},
                  RK_TRACE_RECEIVES | RK_TRACE_PROBED | RK_TRACE_TIMED);
}

static void enter_probe(RkMpiCall *call)
{
    const RkCall *row = call->row;
    check_envelope(call, row->peer, row->tag, true);
    if (!row->flag && !call->is_bad && is_traced(call->comm, rk_int_at(call, row->peer))) {
        RkTraceMessage traced =
            begin_message(call, call->comm, rk_int_at(call, row->peer), rk_int_at(call, row->tag));
        rk_trace_add(RK_TRACE_PROBE, RK_TRACE_RECEIVES, &traced, sizeof traced);
        call->work.operations[1] = traced.operation;
    }
    if (row->kind != RK_OP_PROBE) {
        ensure_status(call);
    }
    call->leave = leave_probe;
}

void rk_messages_enter(RkMpiCall *call)
{
    const RkCall *row = call->row;
    const RkFunction *function = call->function;
    if (!row->buffer) {
        enter_probe(call);
        return;
    }
    if (row->partitions) {
        check_envelope(call, row->peer, row->tag, false);
        return;
    }
    RkMessage messages[2] = {
        read_message(call, function->operands, row->peer, row->tag, row->kind == RK_OP_RECEIVE)};
    int n_messages = row->source ? 2 : 1;
    if (row->source) {
        messages[1] = read_message(call, &function->operands[function->n_operands - 1], row->source,
                                   row->source + 1, true);
    }
    // MPI_Sendrecv_replace has one buffer for both.
    bool is_replaced = row->source_buffer == row->buffer && messages[1].buffer.type;
    for (int i = is_replaced; i < n_messages; i++) {
        rk_buffers_use(call, messages[i].buffer);
    }
    call->message = messages[0];
    if (call->is_bad || row->persistent) {
        return;
    }
    if (row->request && n_messages == 1) {
        rk_flights_glimpse(call, &messages->buffer);
    }
    for (int i = 0; i < n_messages; i++) {
        messages[i].flags |= !row->request && n_messages == 1 ? RK_TRACE_BLOCKS : 0;
        rk_messages_post(call, call->comm, &messages[i]);
    }
    for (int i = 0; !row->request && n_messages == 2 && i < 2; i++) {
        if (call->work.operations[i]) {
            rk_trace_step(RK_TRACE_WAIT, 0, call->work.operations[i], call->site);
        }
    }
    // MPICH 4.0 leaves the status of MPI_Isendrecv unset.
    if (call->work.has_wildcard && row->request && row->source) {
        rk_messages_lose_order();
    } else if (call->work.has_wildcard && row->status) {
        ensure_status(call);
    }
    call->leave = row->request ? NULL : leave_blocking;
}

void rk_messages_enter_matched(RkMpiCall *call)
{
    RkWord handle = rk_handle_behind(call, rk_function_find(call->function, "message"));
    RkTraceMessage *message = rk_table_get(&probed, handle);
    if (!message) {
        return;
    }
    RkBuffer buffer = rk_buffers_read(call, call->function->operands, true);
    rk_buffers_use(call, buffer);
    message->site = rk_site_of(call);
    write_message(*message, &buffer, RK_TRACE_RECEIVES | RK_TRACE_TIMED);
    rk_trace_step(RK_TRACE_DONE, RK_TRACE_TIMED, message->operation, 0);
    rk_table_set(&probed, handle, NULL);
    free(message);
}
