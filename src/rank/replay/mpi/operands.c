#include "rank/replay/mpi/operands.h"

#include "rank/replay/mpi/arguments.h"
#include "rank/replay/mpi/comms.h"
#include "rank/replay/mpi/stream.h"

/** Of an operand that has a block for each peer: those from @first up to and without @end. */
typedef struct {
    int first, end;
    uint64_t skipped; // A bit for each of the first 64.
} Blocks;

static const Blocks one_block = {0, 1};

static RkWord address_of(const RkReplayCall *call, int position)
{
    RkWord address = call->args[position];
    return call->function->is_fortran && address == rk_mpi_extras.fortran_bottom ? 0 : address;
}

static bool is_in_place(const RkReplayCall *call, const RkOperand *operand)
{
    return call->args[operand->buffer] ==
           (call->function->is_fortran ? rk_mpi_extras.fortran_in_place : rk_mpi.in_place);
}

// Returns false if the argument at @position is an array that does not reach @index.
static bool read_argument(const RkReplayCall *call, int position, bool is_array, char kind,
                          int index, int64_t *value)
{
    size_t size = rk_call_element_size(call, kind);
    if (is_array && !rk_mpi_is_readable(call->args[position] + index * size, size)) {
        return false;
    }
    *value = is_array ? rk_call_load(call, kind, call->args[position], index)
                      : (int64_t)call->args[position];
    return true;
}

// Returns the count for the peer @index, or -1.
static int64_t check_count(const RkReplayCall *call, const RkOperand *operand, int index)
{
    int64_t count = operand->count ? -1 : 1;
    if (operand->count) {
        read_argument(call, operand->count, operand->has_counts, 'n', index, &count);
        rk_stream_check(rk_call_name_at(call, operand->count), count);
    }
    return count;
}

static RkLayout *check_type(const RkReplayCall *call, const RkOperand *operand, int index)
{
    int64_t type = 0;
    read_argument(call, operand->type, operand->has_types, 't', index, &type);
    rk_arguments_check_handle(call, operand->type, type);
    return rk_layout_find(rk_call_c_handle(call, 't', type));
}

// Displacements are not compared, since they may be distances between variables.
static void add_varying_block(const RkReplayCall *call, RkRegions *regions,
                              const RkOperand *operand, int index)
{
    int64_t count = check_count(call, operand, index), offset = 0;
    RkLayout *layout = count > 0 ? check_type(call, operand, index) : NULL;
    bool is_wide = operand->has_types && call->function->row.among_neighbours;
    if (layout &&
        !read_argument(call, operand->displacements, true, is_wide ? 'l' : 'n', index, &offset)) {
        layout = NULL;
    }
    offset *= layout && !operand->has_types ? layout->extent : 1;
    rk_regions_add(regions, (RkRegion){address_of(call, operand->buffer) + offset, count, layout,
                                       rk_call_name_at(call, operand->buffer)});
}

static bool is_skipped(Blocks blocks, int index)
{
    return index < 64 && blocks.skipped >> index & 1;
}

static void add_equal_blocks(const RkReplayCall *call, RkRegions *regions, const RkOperand *operand,
                             int64_t count, Blocks blocks)
{
    RkLayout *layout = count > 0 ? check_type(call, operand, 0) : NULL;
    int step = blocks.skipped ? 1 : blocks.end - blocks.first;
    for (int i = blocks.first; i < blocks.end; i += step) {
        RkWord address = address_of(call, operand->buffer);
        if (!is_skipped(blocks, i)) {
            rk_regions_add(regions, (RkRegion){address + (layout ? i * count * layout->extent : 0),
                                               count * step, layout,
                                               rk_call_name_at(call, operand->buffer)});
        }
    }
}

static void add(const RkReplayCall *call, RkRegions *regions, const RkOperand *operand,
                Blocks blocks)
{
    if (!operand->has_counts) {
        add_equal_blocks(call, regions, operand, check_count(call, operand, 0), blocks);
    }
    for (int i = blocks.first; operand->has_counts && i < blocks.end; i++) {
        if (!is_skipped(blocks, i)) {
            add_varying_block(call, regions, operand, i);
        }
    }
}

static void find_in_reduce_scatter(RkReplayCall *call, const RkCommShape *comm,
                                   const RkOperand *source, const RkOperand *target)
{
    int64_t own = check_count(call, target, comm->rank), total = own * comm->size;
    for (int i = 0; target->has_counts && i < comm->size; i++) {
        total += check_count(call, target, i) - own;
    }
    add_equal_blocks(call, &call->sent, source, total, one_block);
    add_equal_blocks(call, &call->received, target, own, one_block);
}

/** Whether this rank is the root of a collective, and whether it is served by the root. */
typedef struct {
    bool is_root, is_member;
} Part;

static Part find_part(const RkReplayCall *call, const RkCommShape *comm)
{
    int root = call->function->root ? (int)call->args[call->function->root] : 0;
    return comm->remote_size ? (Part){root == rk_mpi_extras.root, root >= 0}
                             : (Part){root == comm->rank, true};
}

static void find_in_rooted(RkReplayCall *call, const RkCommShape *comm, Blocks all)
{
    const RkOperand *send = &call->function->base.operands[0], *receive = send + 1;
    Part part = find_part(call, comm);
    RkPattern pattern = call->function->base.pattern;
    if (pattern == RK_PATTERN_BROADCAST) {
        if (part.is_root || part.is_member) {
            add(call, part.is_root ? &call->sent : &call->received, send, one_block);
        }
    } else if (pattern == RK_PATTERN_SCATTER) {
        if (part.is_root) {
            add(call, &call->sent, send, all);
        }
        if (part.is_member && !is_in_place(call, receive)) {
            add(call, &call->received, receive, one_block);
        }
    } else {
        bool gathers = pattern == RK_PATTERN_GATHER;
        if (part.is_member && !is_in_place(call, send)) {
            add(call, &call->sent, send, one_block);
        } else if (part.is_member && part.is_root) {
            add(call, &call->sent, receive,
                gathers ? (Blocks){comm->rank, comm->rank + 1} : one_block);
        }
        if (part.is_root) {
            add(call, &call->received, receive, gathers ? all : one_block);
        }
    }
}

static void find_among_neighbours(RkReplayCall *call, const RkCommShape *comm)
{
    const RkOperand *send = &call->function->base.operands[0];
    Blocks destinations = {0, comm->n_destinations, comm->missing_neighbours};
    if (comm->n_destinations) {
        add(call, &call->sent, send,
            call->function->base.pattern == RK_PATTERN_ALL_GATHER ? one_block : destinations);
    }
    if (comm->n_sources) {
        add(call, &call->received, send + 1,
            (Blocks){0, comm->n_sources, comm->missing_neighbours});
    }
}

static void find_in_collective(RkReplayCall *call, const RkCommShape *comm)
{
    const RkOperand *send = &call->function->base.operands[0], *receive = send + 1;
    const RkOperand *source = is_in_place(call, send) ? receive : send;
    Blocks all = {0, comm->remote_size ? comm->remote_size : comm->size};
    switch (call->function->base.pattern) {
    case RK_PATTERN_ALL_GATHER:
        add(call, &call->sent, source,
            source == send ? one_block : (Blocks){comm->rank, comm->rank + 1});
        add(call, &call->received, receive, all);
        break;
    case RK_PATTERN_ALL_TO_ALL:
        add(call, &call->sent, source, all);
        add(call, &call->received, receive, all);
        break;
    case RK_PATTERN_ALL_REDUCE:
    case RK_PATTERN_EXCLUSIVE_SCAN:
        add(call, &call->sent, source, one_block);
        if (comm->rank > 0 || call->function->base.pattern == RK_PATTERN_ALL_REDUCE) {
            add(call, &call->received, receive, one_block);
        }
        break;
    case RK_PATTERN_REDUCE_SCATTER:
        find_in_reduce_scatter(call, comm, source, receive);
        break;
    default:
        find_in_rooted(call, comm, all);
    }
}

static bool has_no_destination(const RkReplayCall *call)
{
    int position = call->function->destination;
    return position && (int)call->args[position] == rk_mpi.abi.proc_null;
}

static void find_by_name(RkReplayCall *call, const RkOperand *operand)
{
    const RkMpiFunction *function = call->function;
    bool is_transfer = function->row.family == RK_FAMILY_TRANSFER;
    int operation = is_transfer && function->row.fetches ? rk_call_find(call, "op") : 0;
    if (function->reads[operand - function->base.operands] && !has_no_destination(call) &&
        !(operation && rk_call_handle_at(call, operation) == rk_mpi.op_none)) {
        add(call, &call->sent, operand, one_block);
    }
    if (function->writes[operand - function->base.operands] &&
        !(is_transfer && has_no_destination(call))) {
        add(call, &call->received, operand, one_block);
    }
}

void rk_operands_find(RkReplayCall *call)
{
    const RkFunction *base = &call->function->base;
    if (base->pattern == RK_PATTERN_NONE) {
        for (int i = 0; i < base->n_operands; i++) {
            find_by_name(call, &base->operands[i]);
        }
        return;
    }
    const RkCommShape *comm = rk_comm_find(rk_call_handle_at(call, call->function->comm));
    if (comm && base->row->among_neighbours) {
        find_among_neighbours(call, comm);
    } else if (comm) {
        find_in_collective(call, comm);
    } else {
        call->sent.is_broken = true;
    }
}

void rk_operands_find_partitioned(RkReplayCall *call)
{
    const RkCall *row = &call->function->row;
    int64_t count = (int64_t)call->args[row->count];
    RkLayout *layout = rk_layout_find(rk_call_handle_at(call, row->count + 1));
    RkRegions *regions = row->kind == RK_OP_SEND ? &call->sent : &call->received;
    for (int64_t i = 0; i < (int64_t)call->args[row->partitions] && !has_no_destination(call);
         i++) {
        RkWord address = address_of(call, row->buffer) + (layout ? i * count * layout->extent : 0);
        rk_regions_add(regions,
                       (RkRegion){address, count, layout, rk_call_name_at(call, row->buffer)});
    }
}

// Returns the bytes of the buffer @name by which the call has advanced its position.
static RkRegions find_packed(const RkReplayCall *call, const char *name)
{
    int position = rk_call_find(call, "position");
    int64_t start = call->before[position], end = rk_call_element(call, position, 0);
    RkRegions packed = {0};
    rk_regions_add(&packed, (RkRegion){call->args[rk_call_find(call, name)] + start, end - start,
                                       rk_layout_find(rk_mpi_extras.byte), name});
    return packed;
}

void rk_operands_exchange_packed(RkReplayCall *call)
{
    rk_stream_require(rk_call_element(call, rk_call_find(call, "position"), 0) <=
                      (int64_t)call->args[rk_call_find(call, "outsize")]);
    RkRegions packed = find_packed(call, "outbuf");
    rk_regions_exchange(&packed, INT64_MAX);
    rk_regions_clear(&packed);
}

void rk_operands_check_packed(RkReplayCall *call)
{
    RkRegions packed = find_packed(call, "inbuf");
    rk_regions_check(&packed);
    rk_regions_clear(&packed);
}
