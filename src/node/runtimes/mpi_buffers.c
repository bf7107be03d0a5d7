#include "node/runtimes/mpi_buffers.h"

#include "common/base/text.h"
#include "common/rank_interface/ledger.h"

#include <inttypes.h>
#include <string.h>

// The calls in which a buffer holds one block for each rank of the communicator.
#define GATHERS                                                                                    \
    "MPI_Gather MPI_Igather MPI_Gather_init MPI_Allgather MPI_Iallgather MPI_Allgather_init "
#define SCATTERS                                                                                   \
    "MPI_Scatter MPI_Iscatter MPI_Scatter_init MPI_Reduce_scatter_block "                          \
    "MPI_Ireduce_scatter_block "
#define EXCHANGES "MPI_Alltoall MPI_Ialltoall MPI_Alltoall_init"

enum {
    MAX_COUNTS_READ = 1 << 20,
};

// A buffer's count and datatype are the first arguments of their kinds after it.
typedef struct {
    const RkMpiArgument *count, *displacements, *datatype;
} Shape;

static Shape find_shape(const RkKeptCall *call, const RkMpiArgument *buffer)
{
    Shape shape = {0};
    for (const RkMpiArgument *at = buffer; at < call->arguments + call->n_arguments; at++) {
        if (!shape.count && strstr(at->name, "count")) {
            shape.count = at;
        } else if (shape.count && at == shape.count + 1 && strstr(at->name, "displs")) {
            shape.displacements = at;
        } else if (shape.count && strstr(at->name, "type")) {
            shape.datatype = at->kind == 't' ? at : NULL;
            break;
        }
    }
    return shape;
}

// Returns how many elements the buffer spans, or -1.
static int64_t count_elements(const RkProcessView *view, const RkKeptCall *call,
                              const RkMpiArgument *buffer, const Shape *shape)
{
    int64_t n_ranks = rk_kept_call_communicator(view, call).logged.size, end = 0;
    if (shape->count->kind != 'N') {
        bool is_send = g_str_equal(buffer->name, "sendbuf");
        bool has_blocks =
            rk_text_matches(call->call, is_send ? SCATTERS EXCHANGES : GATHERS EXCHANGES);
        int64_t n_blocks = has_blocks ? MAX(n_ranks, 1) : 1;
        return __builtin_mul_overflow((int64_t)shape->count->value, n_blocks, &end) ? -1 : end;
    }
    if (!shape->displacements || strstr(call->call, "eighbor")) {
        return -1;
    }
    for (size_t i = 0; (int64_t)i < MIN(n_ranks, MAX_COUNTS_READ); i++) {
        int64_t count, start;
        if (!rk_kept_call_read_count(view, call, shape->count->value, i, &count) ||
            !rk_kept_call_read_count(view, call, shape->displacements->value, i, &start) ||
            __builtin_add_overflow(start, count, &start)) {
            return -1;
        }
        end = count > 0 ? MAX(end, start) : end;
    }
    return end;
}

// Sets the buffer and the bytes in @facts. Returns false if it holds no data, or that is unknown.
static bool find_extent(const RkProcessView *view, const RkKeptCall *call,
                        const RkMpiArgument *buffer, RkFailureFacts *facts)
{
    Shape shape = find_shape(call, buffer);
    int64_t n_elements = shape.datatype ? count_elements(view, call, buffer, &shape) : -1;
    if (n_elements <= 0 || buffer->value == rk_mpi_constants(view->log.interface)->in_place) {
        return false;
    }
    RkLoggedHandle type = rk_mpi_handle_describe(view, 't', shape.datatype->value).logged;
    int64_t stride = type.kind ? type.stride : type.size;
    facts->buffer = buffer->value + (uint64_t)type.true_start;
    return type.size > 0 && stride >= 0 &&
           !__builtin_mul_overflow(n_elements - 1, stride, &facts->bytes) &&
           !__builtin_add_overflow(facts->bytes, type.kind ? type.true_bytes : type.size,
                                   &facts->bytes) &&
           // From MPI_BOTTOM, a datatype may span several objects and the gaps between them.
           (buffer->value || !type.true_start);
}

void rk_mpi_buffer_measure(const RkProcessView *view, RkFailureFacts *facts)
{
    facts->value =
        facts->buffer ? rk_text_intern_printf("0x%" PRIx64, facts->buffer) : rk_text_intern("NULL");
    facts->mapped_bytes = rk_process_view_mapped_bytes(view, facts->buffer, facts->bytes);
    // A running process may have mapped more since its maps were read.
    char byte;
    if (facts->mapped_bytes < facts->bytes &&
        rk_process_view_read(view, facts->buffer + (uint64_t)facts->mapped_bytes, &byte, 1)) {
        facts->mapped_bytes = facts->bytes;
    }
    facts->flaw = !facts->buffer                       ? RK_FLAW_NULL
                  : facts->mapped_bytes < facts->bytes ? RK_FLAW_UNMAPPED
                                                       : RK_FLAW_NONE;
}

void rk_mpi_buffers_examine(const RkProcessView *view, const RkKeptCall *call, uint32_t rank,
                            bool has_failed, GPtrArray *clues)
{
    for (size_t i = 0; i < call->n_arguments; i++) {
        const RkMpiArgument *buffer = &call->arguments[i];
        RkClue found = {.kind = RK_CAUSE_BAD_BUFFER,
                        .facts = {rank, .call = call->call, .argument = buffer->name}};
        if (buffer->kind != 'b' || !find_extent(view, call, buffer, &found.facts)) {
            continue;
        }
        rk_mpi_buffer_measure(view, &found.facts);
        // Such a buffer is only at fault if the fault's address says so.
        if (rk_kept_call_may_ignore(view, call, buffer, rank)) {
            found.facts.flaw = RK_FLAW_NONE;
        }
        if (found.facts.flaw || has_failed) {
            rk_clue_add(clues, &found);
        }
    }
}

static RkTransfer describe_transfer(const RkProcessView *view, const RkKeptCall *call,
                                    const Shape *shape, uint32_t rank)
{
    RkMpiHandle type = rk_mpi_handle_describe(view, 't', shape->datatype->value);
    RkTransfer transfer = {rank, call->call, (int64_t)shape->count->value, type.name};
    if (type.logged.size < 0 ||
        __builtin_mul_overflow(transfer.count, type.logged.size, &transfer.bytes)) {
        transfer.bytes = -1;
    }
    return transfer;
}

void rk_mpi_buffers_describe_receive(const RkProcessView *view, const RkKeptCall *call,
                                     RkClue *clue)
{
    const RkMpiArgument *buffer = rk_kept_call_argument(call, "recvbuf buf buffer");
    Shape shape = buffer ? find_shape(call, buffer) : (Shape){0};
    if (!shape.datatype || shape.count->kind == 'N') {
        return;
    }
    RkTransfer receive = describe_transfer(view, call, &shape, clue->facts.rank);
    clue->facts.receive = g_memdup2(&receive, sizeof receive);
    // In a collective a rank also sends to itself.
    const RkMpiArgument *sent = rk_kept_call_argument(call, "sendbuf");
    Shape own = sent ? find_shape(call, sent) : (Shape){0};
    if (own.datatype && own.count->kind != 'N' && !rk_kept_call_argument(call, "dest") &&
        !rk_kept_call_may_ignore(view, call, own.count, receive.rank)) {
        RkTransfer send = describe_transfer(view, call, &own, receive.rank);
        if (receive.bytes >= 0 && send.bytes > receive.bytes) {
            clue->facts.send = g_memdup2(&send, sizeof send);
        }
    }
    clue->facts.communicator = rk_kept_call_communicator(view, call).name;
    const RkMpiArgument *source = rk_kept_call_argument(call, "source");
    const RkMpiArgument *tag = rk_kept_call_argument(call, "recvtag tag");
    if (source && tag) {
        clue->filter = (RkReceiveFilter){true, MAX((int32_t)source->value, RK_ANY),
                                         MAX((int32_t)tag->value, RK_ANY)};
    }
}
