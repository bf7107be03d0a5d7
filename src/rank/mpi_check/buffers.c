#include "rank/mpi_check/buffers.h"

#include "rank/mpi_check/comms.h"
#include "rank/mpi_check/flights.h"
#include "rank/mpi_check/memory.h"
#include "rank/mpi_check/overlap.h"
#include "rank/mpi_check/sites.h"

#include <string.h>

enum {
    NULL_PAGE_BYTES = 4096,
    COMPARED_PARTS = 16, // Each part is compared with so many before it.
};

static RkBuffer make_buffer(RkMpiCall *call, const RkOperand *operand, int64_t count, RkWord type,
                            bool is_written)
{
    RkBuffer buffer = {call->args[operand->buffer], count, NULL,
                       &call->function->parameters[operand->buffer], is_written};
    if (count < 0) {
        rk_refuse(call, operand->count, (RkTraceMistake){RK_PROBLEM_NEGATIVE, .numbers = {count}});
    } else if (count > 0) {
        // MPIs differ on which datatypes they accept for no data.
        buffer.type = rk_datatypes_use(call, operand->type, type);
    }
    return buffer;
}

RkBuffer rk_buffers_read(RkMpiCall *call, const RkOperand *operand, bool is_written)
{
    return make_buffer(call, operand, operand->count ? rk_number_at(call, operand->count) : 1,
                       rk_handle_at(call, operand->type), is_written);
}

RkBuffer rk_buffers_read_part(RkMpiCall *call, const RkOperand *operand, int peer, bool is_written)
{
    const int arrays[] = {operand->count, operand->displacements,
                          operand->has_types ? operand->type : 0};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        if (arrays[i] && !call->args[arrays[i]]) {
            rk_refuse(call, arrays[i], (RkTraceMistake){RK_PROBLEM_NULL_POINTER});
            return (RkBuffer){0};
        }
    }
    RkWord type = operand->has_types
                      ? rk_abi_handle_at(&rk_mpi.abi, call->args[operand->type], peer)
                      : rk_handle_at(call, operand->type);
    RkBuffer part =
        make_buffer(call, operand, rk_element_at(call, operand->count, peer), type, is_written);
    if (part.type && operand->has_types && call->row->among_neighbours) {
        part.address += ((const int64_t *)call->args[operand->displacements])[peer]; // MPI_Aint
    } else if (part.type && operand->displacements) {
        part.address += rk_element_at(call, operand->displacements, peer) *
                        (operand->has_types ? 1 : part.type->extent);
    }
    return part;
}

static bool check_address(RkMpiCall *call, const RkBuffer *buffer, RkSpan span)
{
    int position = (int)(buffer->parameter - call->function->parameters);
    if (buffer->address == rk_mpi.in_place) {
        return rk_refuse(call, position, (RkTraceMistake){RK_PROBLEM_IN_PLACE});
    }
    return buffer->address || (uint64_t)span.low >= NULL_PAGE_BYTES ||
           rk_refuse(call, position, (RkTraceMistake){RK_PROBLEM_NULL_POINTER});
}

static bool check_overlaps(RkMpiCall *call, const RkBuffer *buffer)
{
    if (buffer->is_written && rk_buffer_overlaps_itself(buffer)) {
        rk_report(call, buffer->parameter, (RkTraceMistake){RK_PROBLEM_OVERLAPS_ITSELF});
        return true;
    }
    for (RkBuffer *other = call->work.buffers; other < call->work.buffers + call->work.n_buffers;
         other++) {
        if ((buffer->is_written || other->is_written) && rk_buffers_overlap(buffer, other)) {
            other->is_overlapped = true;
            rk_report(call, buffer->parameter, (RkTraceMistake){RK_PROBLEM_OVERLAPS_ARGUMENT});
            return true;
        }
    }
    return rk_flights_check(call, buffer);
}

static void add_to_work(RkMpiCall *call, RkBuffer buffer)
{
    if (call->work.n_buffers < RK_MAX_OPERANDS) {
        rk_shared_hold(buffer.type);
        call->work.buffers[call->work.n_buffers++] = buffer;
    }
}

// A buffer that is too long would also seem to overlap its neighbours.
void rk_buffers_use(RkMpiCall *call, RkBuffer buffer)
{
    RkSpan span;
    if (call->is_bad || !rk_buffer_find_span(&buffer, &span) ||
        !check_address(call, &buffer, span)) {
        return;
    }
    if (!rk_memory_check(call, &buffer, span) || call->row->persistent) {
        return;
    }
    buffer.is_overlapped = check_overlaps(call, &buffer);
    add_to_work(call, buffer);
}

// With a datatype for each peer the displacements are in bytes, and may lead anywhere. Parts that
// follow each other become one buffer of the call's work.
void rk_buffers_use_parts(RkMpiCall *call, const RkOperand *operand, const RkPartners *partners,
                          bool is_written)
{
    RkBuffer recent[COMPARED_PARTS], whole = {0}, leading = {0};
    RkSpan all = {INT64_MAX, INT64_MIN};
    int n_parts = 0;
    bool is_overlapped = call->row->persistent;
    for (int peer = 0; peer < partners->count && !call->is_bad; peer++) {
        RkBuffer part = rk_partners_have_part(partners, peer)
                            ? rk_buffers_read_part(call, operand, peer, is_written)
                            : (RkBuffer){0};
        RkSpan span;
        if (!part.type || !rk_buffer_find_span(&part, &span)) {
            continue;
        }
        for (int i = 0; is_written && !is_overlapped && i < n_parts && i < COMPARED_PARTS; i++) {
            if ((is_overlapped = rk_buffers_overlap(&part, &recent[i]))) {
                rk_report(call, part.parameter, (RkTraceMistake){RK_PROBLEM_OVERLAPS_ITSELF});
            }
        }
        is_overlapped = is_overlapped || check_overlaps(call, &part);
        if (!n_parts) {
            leading = part;
        } else if (part.type == leading.type &&
                   part.address == leading.address + leading.count * part.type->extent) {
            leading.count += part.count;
        }
        whole = recent[n_parts++ % COMPARED_PARTS] = part;
        whole.address = call->args[operand->buffer];
        int64_t shift = (int64_t)(part.address - whole.address);
        all.low = span.low + shift < all.low ? span.low + shift : all.low;
        all.high = span.high + shift > all.high ? span.high + shift : all.high;
    }
    if (n_parts && !operand->has_types && !call->is_bad && check_address(call, &whole, all) &&
        rk_memory_check(call, &whole, all) && !is_overlapped) {
        add_to_work(call, leading);
    }
}

void rk_buffers_use_all(RkMpiCall *call)
{
    const RkFunction *function = call->function;
    for (int i = 0; i < function->n_operands; i++) {
        bool is_written = strstr(function->name, "read") ||
                          strstr(function->parameters[function->operands[i].buffer].name, "outbuf");
        rk_buffers_use(call, rk_buffers_read(call, &function->operands[i], is_written));
    }
}
