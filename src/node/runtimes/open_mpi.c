#include "node/runtimes/open_mpi.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/open_mpi_layout.h"

#include <string.h>

enum {
    MAX_REQUESTS = 64,
    MAX_LIST_BYTES = 16 << 20,
    MAX_CLASS_DEPTH = 3,
    NAME_BYTES = 64,
};

typedef enum {
    WORLD,
    SELF,
    SENDS,
    RECEIVES,
    MESSAGE_CLASS,
    REQUEST_CLASS,
    COMM_CLASS,
    GROUP_CLASS,
    PROC_CLASS,
    N_SYMBOLS,
} Symbol;

// A program has its own copy of ompi_mpi_comm_world; the library's pointer leads to the one in use.
static const char *const symbol_names[N_SYMBOLS] = {
    [WORLD] = "ompi_mpi_comm_world_addr",
    [SELF] = "ompi_mpi_comm_self_addr",
    [SENDS] = "mca_pml_base_send_requests",
    [RECEIVES] = "mca_pml_base_recv_requests",
    [MESSAGE_CLASS] = "mca_pml_base_request_t_class",
    [REQUEST_CLASS] = "ompi_request_t_class",
    [COMM_CLASS] = "ompi_communicator_t_class",
    [GROUP_CLASS] = "ompi_group_t_class",
    [PROC_CLASS] = "ompi_proc_t_class",
};

// Functions that poll one request, and so keep its address in a register.
static const struct {
    const char *function;
    int32_t type; // 0 for any.
} holders[] = {
    {"mca_pml_ob1_send", RK_OMPI_TYPE_SEND},   {"mca_pml_ob1_recv", RK_OMPI_TYPE_RECEIVE},
    {"mca_pml_ob1_probe", RK_OMPI_TYPE_PROBE}, {"mca_pml_ob1_mprobe", RK_OMPI_TYPE_MPROBE},
    {"ompi_request_default_wait", 0},
};

// These run a collective on communicators of their own.
static const char layered_collectives[] = "mca_coll_han* mca_coll_inter*";

struct RkOpenMpi {
    const RkOpenMpiLayout *layout; // NULL if unknown.
    uint64_t symbols[N_SYMBOLS];   // 0 if missing.
};

typedef struct {
    const RkOpenMpi *library;
    const RkOpenMpiLayout *layout;
    uint64_t bias;
    const RkCallInProgress *call;
    uint64_t message_size;
} Reader;

typedef struct {
    uint64_t address, comm;
    uint64_t waiter; // The object on which a thread waits for it, or 0.
    struct {
        int32_t peer, tag;
        uint64_t proc, sequence;
    } tail;
    int64_t type;
} Request;

typedef struct {
    uint32_t job, rank;
} ProcName;

RkOpenMpi *rk_open_mpi_new(RkModule *module)
{
    uint64_t world = rk_module_find_symbol(module, symbol_names[WORLD]);
    if (!world) {
        return NULL;
    }
    RkOpenMpi *library = g_new(RkOpenMpi, 1);
    library->layout = rk_open_mpi_layout_find(rk_module_name(module));
    for (Symbol symbol = 0; symbol < N_SYMBOLS; symbol++) {
        library->symbols[symbol] = rk_module_find_symbol(module, symbol_names[symbol]);
    }
    return library;
}

void rk_open_mpi_free(RkOpenMpi *library)
{
    g_free(library);
}

static uint64_t locate(const Reader *reader, Symbol symbol)
{
    return reader->library->symbols[symbol] + reader->bias;
}

// Returns 0 for what cannot be read.
static uint64_t read_word(const Reader *reader, uint64_t address)
{
    uint64_t word;
    return rk_call_in_progress_read(reader->call, address, &word, sizeof word) ? word : 0;
}

// Returns -1 for what cannot be read.
static int32_t read_int(const Reader *reader, uint64_t address)
{
    int32_t number;
    return rk_call_in_progress_read(reader->call, address, &number, sizeof number) ? number : -1;
}

const char *rk_open_mpi_name_handle(const RkOpenMpi *library, uint64_t bias,
                                    const RkCallInProgress *call, uint64_t handle)
{
    Reader reader = {.library = library, .bias = bias, .call = call};
    return !handle                                                ? NULL
           : handle == read_word(&reader, locate(&reader, WORLD)) ? "MPI_COMM_WORLD"
           : handle == read_word(&reader, locate(&reader, SELF))  ? "MPI_COMM_SELF"
                                                                  : NULL;
}

static uint64_t instance_size(const Reader *reader, Symbol class)
{
    return read_word(reader, locate(reader, class) + reader->layout->class.instance_size);
}

// Open MPI's configure options change its structures. So the layout is checked against the sizes
// that its class descriptors record.
static bool fits_layout(const Reader *reader)
{
    const RkOpenMpiLayout *layout = reader->layout;
    return instance_size(reader, REQUEST_CLASS) == layout->request.size &&
           instance_size(reader, COMM_CLASS) == layout->comm.size &&
           instance_size(reader, GROUP_CLASS) == layout->group.size &&
           instance_size(reader, PROC_CLASS) == layout->proc.size;
}

static bool is_instance(const Reader *reader, uint64_t object, Symbol wanted)
{
    uint64_t class = read_word(reader, object);
    for (int depth = 0; class && depth < MAX_CLASS_DEPTH && class != locate(reader, wanted);
         depth++) {
        class = read_word(reader, class + reader->layout->class.parent);
    }
    return class == locate(reader, wanted);
}

// Fails unless @address holds a message that has begun and is not complete.
static bool read_request(const Reader *reader, uint64_t address, Request *request)
{
    const RkOpenMpiLayout *layout = reader->layout;
    if (!is_instance(reader, address, MESSAGE_CLASS)) {
        return false;
    }
    *request = (Request){
        .address = address,
        .comm = read_word(reader, address + layout->message.comm),
        .waiter = read_word(reader, address + layout->request.complete),
        .type = read_int(reader, address + layout->message.type),
    };
    return request->waiter != RK_OMPI_COMPLETED &&
           read_int(reader, address + layout->request.state) == RK_OMPI_STATE_ACTIVE &&
           rk_call_in_progress_read(reader->call,
                                    address + reader->message_size - layout->message.tail,
                                    &request->tail, sizeof request->tail) &&
           is_instance(reader, request->comm, COMM_CLASS);
}

// Finds the one request in the registers of @frame, other than what the user's code left there.
static bool find_held_by(const Reader *reader, const RkMachineFrame *frame, int32_t type,
                         Request *held)
{
    const RkRegisters *own = &frame->registers;
    const RkRegisters *users = &reader->call->frames[reader->call->caller].registers;
    *held = (Request){0};
    for (unsigned i = 0; i < rk_arch.n_registers; i++) {
        Request request;
        if (!(rk_arch.callee_saved >> i & 1) || !rk_registers_has(own, i) ||
            own->value[i] == users->value[i] || own->value[i] == held->address ||
            !read_request(reader, own->value[i], &request) || (type && request.type != type)) {
            continue;
        }
        if (held->address) {
            return false;
        }
        *held = request;
    }
    return held->address != 0;
}

static bool find_held(const Reader *reader, Request *held)
{
    for (size_t i = 0; i < reader->call->caller; i++) {
        const RkMachineFrame *frame = &reader->call->frames[i];
        for (size_t row = 0; row < G_N_ELEMENTS(holders); row++) {
            if (g_strcmp0(rk_machine_frame_symbol(frame), holders[row].function) == 0) {
                return find_held_by(reader, frame, holders[row].type, held);
            }
        }
    }
    return false;
}

// A thread that waits for several requests makes each of them point to one object on its stack.
// That pointer identifies its requests.
static void find_in_chunk(const Reader *reader, uint64_t first, size_t count, size_t stride,
                          GArray *requests)
{
    const RkCallInProgress *call = reader->call;
    uint64_t low = rk_registers_sp(&call->frames[0].registers);
    uint64_t high = rk_registers_sp(&call->frames[call->caller].registers);
    g_autofree char *items = g_malloc(count * stride);
    if (!rk_call_in_progress_read(call, first, items, count * stride)) {
        return;
    }
    for (size_t i = 0; i < count && requests->len < MAX_REQUESTS; i++) {
        uint64_t waiter;
        memcpy(&waiter, items + i * stride + reader->layout->request.complete, sizeof waiter);
        Request request;
        if (waiter >= low && waiter < high && read_request(reader, first + i * stride, &request)) {
            g_array_append_val(requests, request);
        }
    }
}

static uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return alignment ? (value + alignment - 1) / alignment * alignment : value;
}

// All chunks of a free list but the first hold the same number of items.
static void find_in_free_list(const Reader *reader, uint64_t list, GArray *requests)
{
    const RkOpenMpiLayout *layout = reader->layout;
    uint64_t allocated = read_word(reader, list + layout->free_list.allocated);
    uint64_t per_chunk = read_word(reader, list + layout->free_list.per_chunk);
    uint64_t n_chunks = read_word(reader, list + layout->free_list.n_chunks);
    uint64_t alignment = read_word(reader, list + layout->free_list.alignment);
    uint64_t stride = align_up(read_word(reader, list + layout->free_list.item_size), alignment);
    if (!stride || stride < layout->request.size || allocated > MAX_LIST_BYTES / stride ||
        !per_chunk || n_chunks - 1 > allocated / per_chunk) {
        return;
    }
    uint64_t chunk = list + layout->free_list.chunks;
    for (uint64_t i = 0; i < n_chunks; i++) {
        chunk = read_word(reader, chunk + layout->free_list.next_chunk);
        find_in_chunk(reader, align_up(chunk + layout->free_list.chunk_header, alignment),
                      i ? per_chunk : allocated - (n_chunks - 1) * per_chunk, stride, requests);
    }
}

static bool is_unchanged(const Reader *reader, const GArray *requests)
{
    RK_FOREACH_VALUE (const Request, request, requests) {
        Request again;
        if (!read_request(reader, request->address, &again) ||
            memcmp(request, &again, sizeof again) != 0) {
            return false;
        }
    }
    return true;
}

static bool read_member(const Reader *reader, uint64_t group, int32_t index, ProcName *name)
{
    const RkOpenMpiLayout *layout = reader->layout;
    if (index < 0 || index >= read_int(reader, group + layout->group.count)) {
        return false;
    }
    uint64_t procs = read_word(reader, group + layout->group.procs);
    uint64_t proc = read_word(reader, procs + index * sizeof(uint64_t));
    return is_instance(reader, proc, PROC_CLASS) &&
           rk_call_in_progress_read(reader->call, proc + layout->proc.name, name, sizeof *name);
}

// A peer that another job has spawned has no rank in this one.
static int32_t find_world_rank(const Reader *reader, const Request *request)
{
    const RkOpenMpiLayout *layout = reader->layout;
    uint64_t local = read_word(reader, request->comm + layout->comm.local_group);
    uint64_t remote = read_word(reader, request->comm + layout->comm.remote_group);
    ProcName own, peer;
    bool is_known =
        read_member(reader, local, read_int(reader, request->comm + layout->comm.my_rank), &own) &&
        read_member(reader, remote, request->tail.peer, &peer) && own.job == peer.job &&
        own.rank == reader->call->rank && peer.rank < RK_MAX_RANKS;
    return is_known ? (int32_t)peer.rank : RK_UNREAD;
}

static const char *name_comm(const Reader *reader, uint64_t comm)
{
    char name[NAME_BYTES + 1] = "";
    return rk_call_in_progress_read(reader->call, comm + reader->layout->comm.name, name,
                                    NAME_BYTES) &&
                   *name
               ? rk_text_intern(name)
               : NULL;
}

static bool is_layered(const RkCallInProgress *call)
{
    for (size_t i = 0; i < call->caller; i++) {
        const RkMachineFrame *frame = &call->frames[i];
        if (!frame->module || rk_text_matches(rk_module_name(frame->module), layered_collectives) ||
            rk_text_matches(rk_machine_frame_symbol(frame), layered_collectives)) {
            return true;
        }
    }
    return false;
}

// Negative tags mark the messages that Open MPI sends for itself.
static bool describe(const Reader *reader, const Request *request, RkEnvelope *envelope)
{
    envelope->communicator = name_comm(reader, request->comm);
    if (reader->call->call.kind == RK_MPI_COLLECTIVE) {
        envelope->operation = RK_OPERATION_COLLECTIVE;
        return request->tail.tag >= RK_OMPI_FIRST_COLLECTIVE_TAG &&
               request->tail.tag <= RK_OMPI_LAST_COLLECTIVE_TAG && envelope->communicator &&
               !is_layered(reader->call);
    }
    envelope->operation = request->type == RK_OMPI_TYPE_SEND      ? RK_OPERATION_SEND
                          : request->type == RK_OMPI_TYPE_RECEIVE ? RK_OPERATION_RECEIVE
                                                                  : RK_OPERATION_PROBE;
    envelope->tag = request->tail.tag;
    envelope->local_peer = request->tail.peer;
    envelope->peer = request->tail.peer == RK_ANY ? RK_ANY : find_world_rank(reader, request);
    return request->tail.tag >= RK_ANY && request->tail.peer >= RK_ANY;
}

void rk_open_mpi_read_envelopes(const RkOpenMpi *library, uint64_t bias,
                                const RkCallInProgress *call, const RkEnvelope *base,
                                GArray *envelopes)
{
    Reader reader = {library, library->layout, bias, call};
    if (!reader.layout || !rk_call_in_progress_lasts(call) || !fits_layout(&reader)) {
        return;
    }
    reader.message_size = instance_size(&reader, MESSAGE_CLASS);
    g_autoptr(GArray) requests = g_array_new(false, false, sizeof(Request));
    Request held;
    if (find_held(&reader, &held)) {
        g_array_append_val(requests, held);
    } else {
        find_in_free_list(&reader, locate(&reader, RECEIVES), requests);
        find_in_free_list(&reader, locate(&reader, SENDS), requests);
    }
    g_array_set_size(requests,
                     MIN(requests->len, call->call.kind == RK_MPI_COLLECTIVE ? 1 : MAX_REQUESTS));

    guint before = envelopes->len;
    RK_FOREACH_VALUE (const Request, request, requests) {
        RkEnvelope envelope = *base;
        if (describe(&reader, request, &envelope)) {
            g_array_append_val(envelopes, envelope);
        }
    }
    // The rank has run on since the pause. Requests have sequence numbers, so if they read the same
    // before and after the stack is checked, they were pending during this call.
    if (!rk_call_in_progress_lasts(call) || !is_unchanged(&reader, requests)) {
        g_array_set_size(envelopes, before);
    }
}
