#include "rank/mpi_check/collectives.h"

#include "rank/mpi_check/arguments.h"
#include "rank/mpi_check/buffers.h"
#include "rank/mpi_check/comms.h"
#include "rank/mpi_check/datatypes.h"
#include "rank/mpi_check/sites.h"
#include "rank/mpi_check/trace.h"

#include <string.h>

/** What a rank sends or receives: nothing, the same for each peer, or a part for each. */
typedef struct {
    const RkOperand *parts;
    bool is_uniform;
    RkBuffer each;
} Side;

typedef struct {
    Side sent, received;
} Exchange;

static Side uniform(RkBuffer each)
{
    return (Side){.is_uniform = true, .each = each};
}

// The buffer holds what the call has for one peer, or for all of them in a row.
static Side use_side(RkMpiCall *call, const RkOperand *operand, bool is_written, bool holds_all)
{
    if (operand->has_counts) {
        rk_buffers_use_parts(call, operand, is_written);
        return (Side){operand};
    }
    RkBuffer each = rk_buffers_read(call, operand, is_written), all = each;
    all.count *= holds_all ? call->comm->n_peers : 1;
    rk_buffers_use(call, all);
    return uniform(each);
}

static bool is_in_place(const RkMpiCall *call, const RkOperand *operand)
{
    return call->args[operand->buffer] == rk_mpi.in_place;
}

static Side own_part(RkMpiCall *call, Side all)
{
    return all.parts ? uniform(rk_buffers_read_part(call, all.parts, call->comm->rank, false))
                     : all;
}

// Each rank is taken to send its whole vector to each, so that all are compared.
static Exchange use_reduction(RkMpiCall *call, bool is_root)
{
    const RkOperand *input = call->function->operands, *output = input + 1;
    RkPattern pattern = call->function->pattern;
    bool has_output = pattern == RK_PATTERN_REDUCE           ? is_root
                      : pattern == RK_PATTERN_EXCLUSIVE_SCAN ? call->comm->rank > 0
                                                             : true;
    bool is_replaced = is_in_place(call, input) && (pattern != RK_PATTERN_REDUCE || is_root);
    RkBuffer vector = rk_buffers_read(call, is_replaced ? output : input, is_replaced);
    rk_buffers_use(call, vector);
    if (has_output && !is_replaced) {
        rk_buffers_use(call, rk_buffers_read(call, output, true));
    }
    return (Exchange){uniform(vector), uniform(vector)};
}

static Exchange use_reduce_scatter(RkMpiCall *call)
{
    const RkOperand *input = call->function->operands, *output = input + 1;
    bool is_replaced = is_in_place(call, input);
    Side sent = input->has_counts ? (Side){input} : uniform(rk_buffers_read(call, input, false));
    RkBuffer all = {call->args[(is_replaced ? output : input)->buffer],
                    .parameter =
                        &call->function->parameters[(is_replaced ? output : input)->buffer],
                    .is_written = is_replaced};
    for (int peer = 0; peer < call->comm->n_peers; peer++) {
        RkBuffer part = sent.parts ? rk_buffers_read_part(call, input, peer, false) : sent.each;
        all.count += part.count;
        all.type = part.type ? part.type : all.type;
    }
    rk_buffers_use(call, all);
    RkBuffer own = output->has_counts ? rk_buffers_read_part(call, output, call->comm->rank, true)
                                      : rk_buffers_read(call, output, true);
    if (!is_replaced) {
        rk_buffers_use(call, own);
    }
    return (Exchange){sent, uniform(own)};
}

static Exchange use_buffers(RkMpiCall *call, bool is_root)
{
    const RkOperand *sent = call->function->operands, *received = sent + 1;
    RkPattern pattern = call->function->pattern;
    Exchange exchange = {0};
    switch (pattern) {
    case RK_PATTERN_NONE:
        break;
    case RK_PATTERN_BROADCAST:
        *(is_root ? &exchange.sent : &exchange.received) = use_side(call, sent, !is_root, false);
        break;
    case RK_PATTERN_SCATTER:
        exchange.sent = is_root ? use_side(call, sent, false, true) : exchange.sent;
        if (!is_root || !is_in_place(call, received)) {
            exchange.received = use_side(call, received, true, false);
        }
        break;
    case RK_PATTERN_GATHER:
    case RK_PATTERN_ALL_GATHER:
    case RK_PATTERN_ALL_TO_ALL: {
        bool receives = is_root || pattern != RK_PATTERN_GATHER;
        bool is_replaced = receives && is_in_place(call, sent);
        if (!is_replaced) {
            exchange.sent = use_side(call, sent, false, pattern == RK_PATTERN_ALL_TO_ALL);
        }
        exchange.received = receives ? use_side(call, received, true, true) : exchange.received;
        if (is_replaced) {
            exchange.sent = pattern == RK_PATTERN_ALL_TO_ALL ? exchange.received
                                                             : own_part(call, exchange.received);
        }
        break;
    }
    case RK_PATTERN_REDUCE_SCATTER:
        return use_reduce_scatter(call);
    default:
        return use_reduction(call, is_root);
    }
    return exchange;
}

// Returns how many entries it has added at *@end: none if they do not fit in the record.
static uint16_t write_side(RkMpiCall *call, const Side *side, size_t *end)
{
    const size_t largest = sizeof(RkTraceData) + RK_TRACE_MAX_RUNS * sizeof(RkTraceRun);
    int count = side->parts ? call->comm->n_peers : side->is_uniform;
    size_t at = *end;
    for (int peer = 0; peer < count; peer++) {
        if (at + largest > RK_TRACE_RECORD_BYTES) {
            return 0;
        }
        RkBuffer part =
            side->parts ? rk_buffers_read_part(call, side->parts, peer, false) : side->each;
        at += rk_datatypes_write(part.type, part.count,
                                 (RkTraceData *)((char *)rk_trace_draft() + at));
    }
    *end = at;
    return count;
}

static void leave_blocking(RkMpiCall *call, bool succeeded)
{
    (void)succeeded;
    rk_trace_step(RK_TRACE_DONE, 0, call->work.operations[0], 0);
    call->work.operations[0] = 0;
}

// The parts have been checked, so reading them again reports nothing, and leaves the draft alone.
static void trace(RkMpiCall *call, RkTraceCollective collective, const Exchange *exchange)
{
    const RkCall *row = call->row;
    collective.operation = rk_trace_begin_operation();
    collective.site = rk_site_of(call);
    size_t bytes = sizeof collective;
    collective.n_sent = write_side(call, &exchange->sent, &bytes);
    collective.n_received = write_side(call, &exchange->received, &bytes);
    *(RkTraceCollective *)rk_trace_draft() = collective;
    bool blocks = !row->request || row->persistent;
    // A split collective on a file may wait in either half. The second stands for both.
    bool needs_no_peer = row->among_neighbours ||
                         (row->comm_kind == RK_COMM_FILE && strstr(call->function->name, "_begin"));
    rk_trace_commit(RK_TRACE_COLLECTIVE,
                    (blocks ? RK_TRACE_BLOCKS : 0) | (needs_no_peer ? RK_TRACE_NEEDS_NO_PEER : 0),
                    bytes);
    call->work.operations[0] = collective.operation;
    call->leave = blocks ? leave_blocking : NULL;
}

// An intercommunicator's collectives are checked only for their order.
void rk_collectives_enter(RkMpiCall *call)
{
    const RkCall *row = call->row;
    RkComm *comm = call->comm;
    if (!comm) {
        return;
    }
    RkTraceCollective collective = {.context = comm->id, .root = RK_TRACE_ANY, .reduction = -1};
    Exchange exchange = {0};
    if (row->comm_kind == RK_COMM_FILE) {
        rk_buffers_use_all(call);
    } else if (!comm->is_inter && call->function->pattern) {
        collective.root = row->peer ? rk_int_at(call, row->peer) : RK_TRACE_ANY;
        if (row->peer && (collective.root < 0 || collective.root >= comm->n_peers)) {
            rk_refuse(
                call, row->peer,
                (RkTraceMistake){RK_PROBLEM_BAD_RANK, .numbers = {collective.root, comm->n_peers}});
            return;
        }
        exchange = use_buffers(call, collective.root == comm->rank);
        if (row->reduction) {
            collective.reduction =
                rk_arguments_check_operator(call, row->reduction, exchange.received.each.type);
        }
    }
    if (!call->is_bad) {
        call->turn = ++comm->n_collectives;
    }
    if (!call->is_bad && comm->id) {
        trace(call, collective, &exchange);
    }
}
