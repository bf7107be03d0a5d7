#include "node/runtimes/envelope_reader.h"

#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/open_mpi.h"
#include "node/symbols/call_site.h"

enum {
    NONE = -1,
    MPICH_WORLD = 0x44000000,
    MPICH_ANY_SOURCE = -2,
};

// Which arguments are which, counted from 0. The same in C and Fortran.
typedef struct {
    const char *calls;
    RkMessageOperation operation;
    int peer, tag, comm;
} Signature;

static const Signature signatures[] = {
    {"MPI_Send MPI_Ssend MPI_Rsend", RK_OPERATION_SEND, 3, 4, 5},
    {"MPI_Recv", RK_OPERATION_RECEIVE, 3, 4, 5},
    {"MPI_Probe MPI_Mprobe", RK_OPERATION_PROBE, 0, 1, 2},
    {"MPI_Barrier", RK_OPERATION_COLLECTIVE, NONE, NONE, 0},
    {"MPI_Bcast", RK_OPERATION_COLLECTIVE, NONE, NONE, 4},
    {"MPI_Allreduce MPI_Scan MPI_Exscan MPI_Reduce_scatter MPI_Reduce_scatter_block",
     RK_OPERATION_COLLECTIVE, NONE, NONE, 5},
    {"MPI_Reduce MPI_Allgather MPI_Alltoall", RK_OPERATION_COLLECTIVE, NONE, NONE, 6},
    {"MPI_Gather MPI_Scatter MPI_Allgatherv", RK_OPERATION_COLLECTIVE, NONE, NONE, 7},
    {"MPI_Gatherv MPI_Scatterv MPI_Alltoallv MPI_Alltoallw", RK_OPERATION_COLLECTIVE, NONE, NONE,
     8},
    // Their arguments do not say which of several messages they wait for.
    {"MPI_Sendrecv MPI_Sendrecv_replace MPI_Wait MPI_Waitall MPI_Waitany MPI_Waitsome",
     RK_OPERATION_NONE},
};

struct RkEnvelopeReader {
    RkModuleCache *modules;
    GHashTable *open_mpis; // From a module to its RkOpenMpi, or to NULL.
    GHashTable *mpichs;    // Those of its modules that have MPICH's constants.
};

// The MPI library that serves one call. Unless it is Open MPI or MPICH, the values of its constants
// are unknown.
typedef struct {
    const RkCallInProgress *call;
    bool is_mpich;
    const RkOpenMpi *open_mpi;
    uint64_t bias;
} Mpi;

RkEnvelopeReader *rk_envelope_reader_new(RkModuleCache *modules)
{
    RkEnvelopeReader *reader = g_new(RkEnvelopeReader, 1);
    *reader = (RkEnvelopeReader){
        modules, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rk_open_mpi_free),
        g_hash_table_new(NULL, NULL)};
    return reader;
}

void rk_envelope_reader_free(RkEnvelopeReader *reader)
{
    if (reader) {
        g_hash_table_unref(reader->open_mpis);
        g_hash_table_unref(reader->mpichs);
        g_free(reader);
    }
}

// MVAPICH 4 has a version of its own in its name. MPI_DUP_FN expands to that function's name. The
// library for the standard ABI may have the function too, but it has other constants.
static bool has_mpich_constants(RkModule *module)
{
    const char *name = rk_module_name(module);
    return rk_text_matches(name, "libmpich.* libmpi.so.12*") ||
           (rk_text_matches(name, "libmpi.so*") && rk_module_find_symbol(module, "MPIR_Dup_fn"));
}

static Mpi identify_mpi(RkEnvelopeReader *reader, const RkCallInProgress *call)
{
    Mpi mpi = {.call = call};
    for (size_t i = 0; i < call->caller && !mpi.is_mpich && !mpi.open_mpi; i++) {
        const RkMachineFrame *frame = &call->frames[i];
        if (!frame->module || !rk_module_is_mpi_interface(rk_module_name(frame->module))) {
            continue;
        }
        if (!g_hash_table_contains(reader->open_mpis, frame->module)) {
            g_hash_table_insert(reader->open_mpis, frame->module, rk_open_mpi_new(frame->module));
            if (has_mpich_constants(frame->module)) {
                g_hash_table_add(reader->mpichs, frame->module);
            }
        }
        mpi.open_mpi = g_hash_table_lookup(reader->open_mpis, frame->module);
        mpi.is_mpich = !mpi.open_mpi && g_hash_table_contains(reader->mpichs, frame->module);
        mpi.bias = frame->registers.pc - !frame->exact - frame->address;
    }
    return mpi;
}

static bool is_fortran(const RkCallSite *site)
{
    return g_str_has_suffix(site->callee, "_");
}

// Fortran passes the address of each argument.
static bool read_argument(const Mpi *mpi, const RkCallSite *site, int index, uint64_t *value)
{
    if (index == NONE || !rk_call_site_argument(site, index, value)) {
        return false;
    }
    if (!is_fortran(site)) {
        return true;
    }
    uint32_t number;
    if (!rk_call_in_progress_read(mpi->call, *value, &number, sizeof number)) {
        return false;
    }
    *value = number;
    return rk_call_in_progress_lasts(mpi->call);
}

// @any is this MPI's wildcard for the argument.
static int32_t read_number(const Mpi *mpi, const RkCallSite *site, int index, int32_t any)
{
    uint64_t value;
    if (!read_argument(mpi, site, index, &value)) {
        return RK_UNREAD;
    }
    int32_t number = (int32_t)value;
    return number >= 0                                         ? number
           : number == any && (mpi->is_mpich || mpi->open_mpi) ? RK_ANY
                                                               : RK_UNREAD;
}

static const char *read_comm(const Mpi *mpi, const RkCallSite *site, int index)
{
    uint64_t handle;
    if ((!mpi->is_mpich && !mpi->open_mpi) || !read_argument(mpi, site, index, &handle)) {
        return NULL;
    }
    if (mpi->open_mpi && !is_fortran(site)) {
        return rk_open_mpi_name_handle(mpi->open_mpi, mpi->bias, mpi->call, handle);
    }
    uint32_t after_world = (uint32_t)handle - (mpi->is_mpich ? MPICH_WORLD : 0);
    return after_world == 0 ? "MPI_COMM_WORLD" : after_world == 1 ? "MPI_COMM_SELF" : NULL;
}

// Returns whether anything was read.
static bool read_call_site(const Mpi *mpi, const Signature *signature, RkEnvelope *envelope)
{
    const RkCallInProgress *call = mpi->call;
    RkCallSite site;
    RkMpiCall callee;
    // After a tail call the caller's arguments are those of a function that has left no frame.
    if (rk_module_is_runtime(rk_module_name(call->frames[call->caller].module)) ||
        !rk_call_site_find(&site, call->snapshot->memory, call->frames + call->caller,
                           call->n_frames - call->caller) ||
        !rk_mpi_call_from_function(site.callee, is_fortran(&site), &callee) ||
        callee.name != call->call.name) {
        return false;
    }
    envelope->operation = signature->operation;
    envelope->local_peer =
        read_number(mpi, &site, signature->peer, mpi->is_mpich ? MPICH_ANY_SOURCE : RK_ANY);
    envelope->tag = read_number(mpi, &site, signature->tag, RK_ANY);
    envelope->communicator = rk_text_intern(read_comm(mpi, &site, signature->comm));
    if (envelope->local_peer == RK_ANY ||
        g_strcmp0(envelope->communicator, "MPI_COMM_WORLD") == 0) {
        envelope->peer = envelope->local_peer;
    } else if (envelope->local_peer == 0 && envelope->communicator) {
        envelope->peer = (int32_t)call->rank;
    }
    return envelope->local_peer != RK_UNREAD || envelope->tag != RK_UNREAD ||
           envelope->communicator;
}

static const Signature *find_signature(const char *call)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        if (rk_text_matches(call, signatures[i].calls)) {
            return &signatures[i];
        }
    }
    return NULL;
}

void rk_envelope_reader_read(RkEnvelopeReader *reader, const RkSnapshot *snapshot,
                             const RkThread *thread, const RkStack *stack, GArray *envelopes)
{
    RkActivity activity = rk_stack_activity(stack);
    const Signature *signature = activity.mpi ? find_signature(activity.mpi_call.name) : NULL;
    if (!signature || stack->child) {
        return;
    }
    g_autofree RkCallInProgress *call = g_new(RkCallInProgress, 1);
    call->snapshot = snapshot;
    call->rank = rk_rank_set_next(stack->ranks, 0);
    call->call = activity.mpi_call;
    if (!rk_call_in_progress_unwind(call, reader->modules, thread)) {
        return;
    }
    RkEnvelope envelope = RK_ENVELOPE_INIT;
    envelope.rank = call->rank;
    envelope.call = call->call.name;
    envelope.line = activity.place ? activity.place->line : 0;

    Mpi mpi = identify_mpi(reader, call);
    guint before = envelopes->len;
    if (mpi.open_mpi) {
        rk_open_mpi_read_envelopes(mpi.open_mpi, mpi.bias, call, &envelope, envelopes);
    }
    if (envelopes->len == before && signature->operation && call->frames[call->caller].module &&
        read_call_site(&mpi, signature, &envelope)) {
        g_array_append_val(envelopes, envelope);
    }
}
