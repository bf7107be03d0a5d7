#include "node/runtimes/nccl_record.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/nccl_log.h"

#include <string.h>

enum {
    MAX_ATTEMPTS = 3,
};

#define MAX_NUMBER (UINT64_C(1) << 46)
// A rank that has enqueued nothing for so long has not done so since its stacks were taken.
#define STILL_US G_TIME_SPAN_SECOND

static const struct {
    const char *nccl, *name;
    int64_t bytes;
} datatypes[] = {
    {"ncclInt8", "int8", 1},
    {"ncclUint8", "uint8", 1},
    {"ncclInt32", "int32", 4},
    {"ncclUint32", "uint32", 4},
    {"ncclInt64", "int64", 8},
    {"ncclUint64", "uint64", 8},
    {"ncclFloat16", "float16", 2},
    {"ncclFloat32", "float32", 4},
    {"ncclFloat64", "float64", 8},
    {"ncclBfloat16", "bfloat16", 2},
    {"ncclFloat8e4m3", "float8_e4m3", 1},
    {"ncclFloat8e5m2", "float8_e5m2", 1},
};

static uint64_t find_log(const RkMaps *maps)
{
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        if (g_strcmp0(mapping->path, "/memfd:" RK_NCCL_LOG_NAME) == 0 && !mapping->offset) {
            return mapping->start;
        }
    }
    return 0;
}

static bool read_all(RkMemory *memory, uint64_t address, void *buffer, size_t size)
{
    return rk_memory_read_constant(memory, address, buffer, size) == size;
}

// The process does not stand still for this. Clears *@is_steady if it wrote during each attempt.
static bool copy_calls(RkMemory *memory, uint64_t address, RkNcclCalls *calls, bool *is_steady)
{
    *is_steady = false;
    for (int attempt = 0; attempt < MAX_ATTEMPTS && !*is_steady; attempt++) {
        uint64_t version;
        if (!read_all(memory, address, calls, offsetof(RkNcclCalls, comms)) ||
            calls->magic != RK_NCCL_MAGIC || calls->n_comms > RK_NCCL_COMMS ||
            calls->n_channels > RK_NCCL_CHANNELS ||
            !read_all(memory, address + offsetof(RkNcclCalls, comms), calls->comms,
                      calls->n_comms * sizeof *calls->comms) ||
            !read_all(memory, address + offsetof(RkNcclCalls, channels), calls->channels,
                      calls->n_channels * sizeof *calls->channels) ||
            !read_all(memory, address + offsetof(RkNcclCalls, version), &version, sizeof version)) {
            return false;
        }
        *is_steady = version == calls->version && version % 2 == 0;
    }
    return true;
}

static const char *intern(const char *text, size_t size)
{
    g_autofree char *copy = g_strndup(text, size);
    return rk_text_intern(copy);
}

// A process that drives several GPUs is several of a communicator's ranks, which the graph of ranks
// cannot show.
static bool is_usable(const RkNcclCalls *calls, const RkNcclComm *comm)
{
    for (const RkNcclComm *other = calls->comms; other < calls->comms + calls->n_comms; other++) {
        if (other != comm && other->id == comm->id) {
            return false;
        }
    }
    return comm->rank >= 0 && comm->rank < comm->size && (uint32_t)comm->size <= RK_MAX_RANKS &&
           comm->collectives < MAX_NUMBER;
}

static void add_group(RkRankLedger *record, const RkNcclComm *comm, bool is_steady)
{
    RkGroup group = {comm->id,
                     rk_text_intern_printf("0x%" G_GINT64_MODIFIER "x", comm->id),
                     *comm->name ? intern(comm->name, sizeof comm->name) : NULL,
                     RK_GROUP_BACKEND_NCCL,
                     comm->size,
                     (int64_t)comm->collectives,
                     (int64_t)comm->collectives,
                     RK_GROUP_GAP_COMPLETION | (is_steady ? 0 : RK_GROUP_GAP_TORN),
                     comm->lacks_channels,
                     .is_local = true,
                     .own_rank = comm->rank};
    g_array_append_val(record->groups, group);
    record->size = MAX(record->size, group.size);
}

static void set_data(RkGroupOp *op, const RkNcclOp *source)
{
    op->input_count = source->count < MAX_NUMBER ? (int64_t)source->count : -1;
    op->inputs = op->input_count < 0
                     ? NULL
                     : rk_text_intern_printf("[%" G_GINT64_FORMAT "]", op->input_count);
    op->output_count = op->bytes = -1;
    for (size_t i = 0; op->inputs && i < G_N_ELEMENTS(datatypes); i++) {
        if (strncmp(source->datatype, datatypes[i].nccl, sizeof source->datatype) == 0) {
            op->dtype = rk_text_intern(datatypes[i].name);
            op->bytes = op->input_count * datatypes[i].bytes;
        }
    }
}

static void add_op(RkRankLedger *record, const RkNcclComm *comm, const RkNcclOp *source)
{
    const char *function = intern(source->function, sizeof source->function);
    bool has_peer = source->peer >= 0 && source->peer < comm->size;
    bool is_collective = source->kind == RK_NCCL_COLLECTIVE;
    RkGroupOp op = {comm->id,
                    is_collective                     ? RK_GROUP_OP_COLLECTIVE
                    : !source->number || !has_peer    ? RK_GROUP_OP_MESSAGES
                    : source->kind == RK_NCCL_RECEIVE ? RK_GROUP_OP_RECEIVE
                                                      : RK_GROUP_OP_SEND,
                    rk_text_intern_printf("nccl%s", function),
                    (int64_t)(source->number % MAX_NUMBER),
                    comm->has_ended ? RK_GROUP_OP_ENDED : RK_GROUP_OP_PENDING,
                    has_peer && !is_collective ? source->peer : 0,
                    .site = source->site,
                    .has_root = has_peer && rk_text_matches(function, "Broadcast Reduce"),
                    .stream = source->stream,
                    .batch = (int64_t)(source->batch % MAX_NUMBER)};
    op.root = op.has_root ? source->peer : 0;
    set_data(&op, source);
    g_array_append_val(record->group_ops, op);
    g_array_append_vals(record->group_times, &(RkGroupOpTimes){source->time_us}, 1);
}

static void fill(RkRankLedger *record, const RkNcclCalls *calls, bool is_steady)
{
    bool is_used[RK_NCCL_COMMS] = {false};
    for (uint32_t i = 0; i < calls->n_comms; i++) {
        is_used[i] = is_usable(calls, &calls->comms[i]);
        if (is_used[i]) {
            add_group(record, &calls->comms[i], is_steady);
        }
    }
    int64_t last_us = 0;
    for (uint64_t i = calls->n_ops - MIN(calls->n_ops, RK_NCCL_OPS); i < calls->n_ops; i++) {
        const RkNcclOp *op = &calls->ops[i % RK_NCCL_OPS];
        if (op->comm < RK_NCCL_COMMS && is_used[op->comm]) {
            add_op(record, &calls->comms[op->comm], op);
        }
        last_us = op->time_us;
    }
    for (const RkNcclChannel *at = calls->channels; at < calls->channels + calls->n_channels;
         at++) {
        if (at->comm < RK_NCCL_COMMS && is_used[at->comm]) {
            RkChannel channel = {calls->comms[at->comm].id, at->peer, 0, (int64_t)at->sent,
                                 (int64_t)at->received};
            g_array_append_val(record->channels, channel);
        }
    }
    record->whole = is_steady && (!record->read_us || last_us < record->read_us - STILL_US);
}

RkRankLedger *rk_nccl_record_read(const RkSnapshot *snapshot, uint32_t rank, RkLedgerSites **sites)
{
    uint64_t address =
        snapshot->obstacle.cause || rank >= RK_MAX_RANKS ? 0 : find_log(snapshot->maps);
    g_autofree RkNcclCalls *calls = address ? g_new0(RkNcclCalls, 1) : NULL;
    bool is_steady;
    if (!address || !copy_calls(snapshot->memory, address, calls, &is_steady)) {
        return NULL;
    }
    g_autoptr(RkRankLedger) record = rk_rank_ledger_new();
    record->rank = rank;
    record->size = rank + 1;
    record->read_us = snapshot->live_tid ? g_get_real_time() : 0;
    fill(record, calls, is_steady);
    if (!record->groups->len || !rk_rank_ledger_is_valid(record)) {
        return NULL;
    }
    *sites = g_new0(RkLedgerSites, 1);
    rk_memory_read_constant(snapshot->memory, address + offsetof(RkNcclLog, sites), *sites,
                            sizeof **sites);
    return g_steal_pointer(&record);
}
