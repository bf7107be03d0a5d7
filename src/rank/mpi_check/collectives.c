#include "rank/mpi_check/collectives.h"

#include "rank/mpi_check/arguments.h"
#include "rank/mpi_check/buffers.h"
#include "rank/mpi_check/comms.h"
#include "rank/mpi_check/datatypes.h"
#include "rank/mpi_check/sites.h"
#include "rank/mpi_check/trace.h"

#include <string.h>

enum {
    // Where only some pairs exchange data, a call takes an entry for each member.
    MAX_SPARSE_MEMBERS = 256,
};

/** What a rank sends or receives: nothing, the same for each peer, or a part for each. */
typedef struct {
    const RkOperand *parts;
    bool is_uniform;
    RkBuffer each;
} Side;

typedef struct {
    Side sent, received;
} Exchange;

/** A rank's place in a collective. */
typedef struct {
    RkPartners sources, targets;
    bool is_root;
    bool is_served; // It exchanges data with the root. In an intercommunicator, only the other
                    // group does.
} Role;

static Side uniform(RkBuffer each)
{
    return (Side){.is_uniform = true, .each = each};
}

// The buffer holds what the call has for one peer, or for all of them in a row.
// Parts for MPI_PROC_NULL are not touched, so a row ends before the first of those.
static Side use_side(RkMpiCall *call, const RkOperand *operand, const Role *role, bool is_written,
                     bool holds_all)
{
    const RkPartners *partners = is_written ? &role->sources : &role->targets;
    if (operand->has_counts) {
        rk_buffers_use_parts(call, operand, partners, is_written);
        return (Side){operand};
    }
    RkBuffer each = rk_buffers_read(call, operand, is_written), all = each;
    int n_used = partners->ranks ? 0 : partners->count;
    while (n_used < partners->count && rk_partners_have_part(partners, n_used)) {
        n_used++;
    }
    all.count *= holds_all ? n_used : n_used > 0;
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

// The root only receives, and the other group only sends.
static Exchange use_reduction_between_groups(RkMpiCall *call, const Role *role)
{
    const RkOperand *input = call->function->operands, *output = input + 1;
    return (Exchange){role->is_served ? use_side(call, input, role, false, false) : (Side){0},
                      role->is_root ? use_side(call, output, role, true, false) : (Side){0}};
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

static Exchange use_buffers(RkMpiCall *call, const Role *role)
{
    bool is_root = role->is_root, is_inter = call->comm->is_inter;
    const RkOperand *sent = call->function->operands, *received = sent + 1;
    RkPattern pattern = call->function->pattern;
    Exchange exchange = {0};
    switch (pattern) {
    case RK_PATTERN_NONE:
        break;
    case RK_PATTERN_BROADCAST:
        *(is_root ? &exchange.sent : &exchange.received) =
            use_side(call, sent, role, !is_root, false);
        break;
    case RK_PATTERN_SCATTER:
        exchange.sent = is_root ? use_side(call, sent, role, false, true) : exchange.sent;
        if (role->is_served && (!is_root || !is_in_place(call, received))) {
            exchange.received = use_side(call, received, role, true, false);
        }
        break;
    case RK_PATTERN_GATHER:
    case RK_PATTERN_ALL_GATHER:
    case RK_PATTERN_ALL_TO_ALL: {
        bool receives = is_root || pattern != RK_PATTERN_GATHER;
        bool is_replaced = receives && is_in_place(call, sent);
        if (role->is_served && !is_replaced) {
            exchange.sent = use_side(call, sent, role, false, pattern == RK_PATTERN_ALL_TO_ALL);
        }
        exchange.received =
            receives ? use_side(call, received, role, true, true) : exchange.received;
        if (is_replaced && !is_inter && !call->row->among_neighbours) {
            exchange.sent = pattern == RK_PATTERN_ALL_TO_ALL ? exchange.received
                                                             : own_part(call, exchange.received);
        }
        break;
    }
    case RK_PATTERN_REDUCE_SCATTER:
        return is_inter ? exchange : use_reduce_scatter(call);
    case RK_PATTERN_REDUCE:
        return is_inter ? use_reduction_between_groups(call, role) : use_reduction(call, is_root);
    default:
        return use_reduction(call, is_root);
    }
    return exchange;
}

// The count is negative where the two exchange nothing, or several parts that may differ.
static RkBuffer find_part(RkMpiCall *call, const Side *side, const RkPartners *partners, int peer)
{
    if (side->is_uniform) {
        return rk_partners_include(partners, peer) ? side->each : (RkBuffer){.count = -1};
    }
    int index = rk_partners_find_part(partners, peer);
    return index < 0 ? (RkBuffer){.count = -1}
                     : rk_buffers_read_part(call, side->parts, index, false);
}

static bool is_sparse(const RkMpiCall *call)
{
    return call->comm->is_inter || call->row->among_neighbours;
}

// Returns how many entries it has added at *@end: none if they do not fit in the record.
static uint16_t write_side(RkMpiCall *call, const Side *side, const RkPartners *partners,
                           size_t *end)
{
    const size_t largest = sizeof(RkTraceData) + RK_TRACE_MAX_RUNS * sizeof(RkTraceRun);
    const RkComm *comm = call->comm;
    if ((!side->parts && !side->is_uniform) ||
        (is_sparse(call) && comm->n_members > MAX_SPARSE_MEMBERS)) {
        return 0;
    }
    int count = side->parts || is_sparse(call) ? comm->n_members : 1;
    size_t at = *end;
    for (int position = 0; position < count; position++) {
        if (at + largest > RK_TRACE_RECORD_BYTES) {
            return 0;
        }
        RkBuffer part = find_part(call, side, partners, position - comm->first_peer);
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
static void trace(RkMpiCall *call, RkTraceCollective collective, const Role *role,
                  const Exchange *exchange)
{
    const RkCall *row = call->row;
    collective.operation = rk_trace_begin_operation();
    collective.site = rk_site_of(call);
    size_t bytes = sizeof collective;
    collective.n_sent = write_side(call, &exchange->sent, &role->targets, &bytes);
    collective.n_received = write_side(call, &exchange->received, &role->sources, &bytes);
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

// In an intercommunicator the root says MPI_ROOT, and the rest of its group MPI_PROC_NULL. Both are
// negative in every ABI.
static bool read_root(RkMpiCall *call, Role *role, int32_t *root)
{
    const RkComm *comm = call->comm;
    int given = rk_int_at(call, call->row->peer);
    if (given >= comm->n_peers || (given < 0 && !comm->is_inter)) {
        return rk_refuse(call, call->row->peer,
                         (RkTraceMistake){RK_PROBLEM_BAD_RANK, .numbers = {given, comm->n_peers}});
    }
    role->is_served = given >= 0;
    role->is_root =
        comm->is_inter ? given < 0 && given != rk_mpi.abi.proc_null : given == comm->rank;
    *root = role->is_root ? comm->rank : role->is_served ? given : RK_TRACE_ANY;
    return true;
}

void rk_collectives_enter(RkMpiCall *call)
{
    const RkCall *row = call->row;
    RkComm *comm = call->comm;
    if (!comm) {
        return;
    }
    RkTraceCollective collective = {.context = comm->id, .root = RK_TRACE_ANY, .reduction = -1};
    Exchange exchange = {0};
    Role role = {.is_served = true};
    if (row->peer && call->function->pattern && !read_root(call, &role, &collective.root)) {
        return;
    }
    if (row->comm_kind == RK_COMM_FILE) {
        rk_buffers_use_all(call);
    } else if (call->function->pattern && (role.is_root || role.is_served) &&
               rk_partners_find(call, &role.sources, &role.targets)) {
        collective.is_sparse = is_sparse(call);
        exchange = use_buffers(call, &role);
        if (row->reduction && !comm->is_inter) {
            collective.reduction = (int16_t)rk_arguments_check_operator(
                call, row->reduction, exchange.received.each.type);
        }
    }
    if (!call->is_bad) {
        call->turn = ++comm->n_collectives;
    }
    if (!call->is_bad && comm->id) {
        trace(call, collective, &role, &exchange);
    }
}
