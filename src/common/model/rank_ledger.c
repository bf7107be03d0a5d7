#include "common/model/rank_ledger.h"

#include "common/base/error.h"
#include "common/base/scoped.h"

static const RkField ledger_fields[] = {
    {"rank", RK_FIELD_U32, offsetof(RkRankLedger, rank), true},
    {"size", RK_FIELD_U32, offsetof(RkRankLedger, size)},
    {"phase", RK_FIELD_U32, offsetof(RkRankLedger, phase)},
    {"thread_level", RK_FIELD_U32, offsetof(RkRankLedger, thread_level)},
    {"aborted", RK_FIELD_BOOL, offsetof(RkRankLedger, aborted)},
    {"abort_code", RK_FIELD_I32, offsetof(RkRankLedger, abort_code)},
    {"progress", RK_FIELD_I64, offsetof(RkRankLedger, progress)},
    {"gaps", RK_FIELD_U32, offsetof(RkRankLedger, gaps)},
    {"cpu_us", RK_FIELD_I64, offsetof(RkRankLedger, cpu_us)},
    {"runnable", RK_FIELD_BOOL, offsetof(RkRankLedger, runnable)},
    {"stopped", RK_FIELD_BOOL, offsetof(RkRankLedger, stopped)},
    {"gone", RK_FIELD_BOOL, offsetof(RkRankLedger, gone)},
    {"live_signal", RK_FIELD_I32, offsetof(RkRankLedger, live_signal)},
    {"outside_signal", RK_FIELD_I32, offsetof(RkRankLedger, outside_signal)},
    RK_FIELD(RkRankLedger, live_requests, I64),
    RK_FIELD(RkRankLedger, clock_offset_us, I64),
    RK_FIELD(RkRankLedger, clock_error_us, I64),
    RK_FIELD(RkRankLedger, read_us, I64),
    RK_FIELD(RkRankLedger, recovery, U32),
    {"whole", RK_FIELD_BOOL, offsetof(RkRankLedger, whole)},
    {NULL},
};

static const RkField caller_fields[] = {
    {"tid", RK_FIELD_I32, offsetof(RkCaller, tid), true},
    {"call", RK_FIELD_TEXT, offsetof(RkCaller, call)},
    {"polled", RK_FIELD_TEXT, offsetof(RkCaller, polled)},
    {"polls", RK_FIELD_I64, offsetof(RkCaller, polls)},
    {"blocked", RK_FIELD_BOOL, offsetof(RkCaller, blocked)},
    {"needs_one", RK_FIELD_BOOL, offsetof(RkCaller, needs_one)},
    {NULL},
};

static const RkField operation_fields[] = {
    {"call", RK_FIELD_TEXT, offsetof(RkMpiOperation, call), true},
    {"kind", RK_FIELD_U32, offsetof(RkMpiOperation, kind), true},
    {"comm", RK_FIELD_ADDRESS, offsetof(RkMpiOperation, comm)},
    {"peer", RK_FIELD_I32, offsetof(RkMpiOperation, peer)},
    {"tag", RK_FIELD_I32, offsetof(RkMpiOperation, tag)},
    {"bytes", RK_FIELD_I64, offsetof(RkMpiOperation, bytes)},
    {"number", RK_FIELD_I64, offsetof(RkMpiOperation, number)},
    {"tid", RK_FIELD_I32, offsetof(RkMpiOperation, tid)},
    RK_FIELD(RkMpiOperation, site, U32),
    RK_FIELD(RkMpiOperation, count, I64),
    RK_FIELD(RkMpiOperation, datatype, TEXT),
    RK_FIELD(RkMpiOperation, reduction, TEXT),
    RK_FIELD(RkMpiOperation, buffer, ADDRESS),
    RK_FIELD(RkMpiOperation, exclusive, BOOL),
    RK_FIELD(RkMpiOperation, acquires, BOOL),
    RK_FIELD(RkMpiOperation, may_end_alone, BOOL),
    RK_FIELD(RkMpiOperation, among_neighbours, BOOL),
    RK_FIELD(RkMpiOperation, partitioned, BOOL),
    RK_FIELD(RkMpiOperation, unready, U32),
    RK_FIELD(RkMpiOperation, times, I64),
    RK_FIELD(RkMpiOperation, last, I64),
    RK_FIELD(RkMpiOperation, order, I64),
    {NULL},
};

static const RkField comm_fields[] = {
    {"id", RK_FIELD_ADDRESS, offsetof(RkComm, id), true},
    {"name", RK_FIELD_TEXT, offsetof(RkComm, name), true},
    {"collectives", RK_FIELD_I64, offsetof(RkComm, collectives)},
    {"gaps", RK_FIELD_U32, offsetof(RkComm, gaps)},
    RK_FIELD(RkComm, kind, U32),
    {NULL},
};

static const RkField run_fields[] = {
    {"comm", RK_FIELD_ADDRESS, offsetof(RkMemberRun, comm), true},
    {"first", RK_FIELD_U32, offsetof(RkMemberRun, first)},
    {"stride", RK_FIELD_U32, offsetof(RkMemberRun, stride)},
    {"count", RK_FIELD_U32, offsetof(RkMemberRun, count)},
    {NULL},
};

static const RkField channel_fields[] = {
    {"comm", RK_FIELD_ADDRESS, offsetof(RkChannel, comm), true},
    {"peer", RK_FIELD_I32, offsetof(RkChannel, peer)},
    {"tag", RK_FIELD_I32, offsetof(RkChannel, tag)},
    {"sent", RK_FIELD_I64, offsetof(RkChannel, sent)},
    {"received", RK_FIELD_I64, offsetof(RkChannel, received)},
    {NULL},
};

static const RkField epoch_fields[] = {
    RK_FIELD(RkEpochs, comm, ADDRESS, true),
    RK_FIELD(RkEpochs, peer, I32),
    RK_FIELD(RkEpochs, posted, I64),
    RK_FIELD(RkEpochs, completed, I64),
    {NULL},
};

const RkLedgerTable rk_ledger_own_fields = {NULL, 0, sizeof(RkRankLedger), ledger_fields};

const RkLedgerTable rk_ledger_tables[] = {
    {"callers", offsetof(RkRankLedger, callers), sizeof(RkCaller), caller_fields},
    {"operations", offsetof(RkRankLedger, operations), sizeof(RkMpiOperation), operation_fields},
    {"recent", offsetof(RkRankLedger, recent), sizeof(RkMpiOperation), operation_fields},
    {"comms", offsetof(RkRankLedger, comms), sizeof(RkComm), comm_fields},
    {"members", offsetof(RkRankLedger, members), sizeof(RkMemberRun), run_fields},
    {"channels", offsetof(RkRankLedger, channels), sizeof(RkChannel), channel_fields},
    {"neighbours", offsetof(RkRankLedger, neighbours), sizeof(RkMemberRun), run_fields},
    {"locks", offsetof(RkRankLedger, locks), sizeof(RkMpiOperation), operation_fields},
    {"epochs", offsetof(RkRankLedger, epochs), sizeof(RkEpochs), epoch_fields},
    {"tallies", offsetof(RkRankLedger, tallies), sizeof(RkMpiOperation), operation_fields,
     .explains = true},
    {"sends", offsetof(RkRankLedger, sends), sizeof(RkMpiOperation), operation_fields,
     .explains = true},
    {"sites", offsetof(RkRankLedger, sites), sizeof(RkSiteFrame), rk_site_frame_fields,
     .explains = true},
    {"groups", offsetof(RkRankLedger, groups), sizeof(RkGroup), rk_group_fields},
    {"group_members", offsetof(RkRankLedger, group_members), sizeof(RkMemberRun), run_fields},
    {"group_ops", offsetof(RkRankLedger, group_ops), sizeof(RkGroupOp), rk_group_op_fields},
    {"group_times", offsetof(RkRankLedger, group_times), sizeof(RkGroupOpTimes),
     rk_group_op_times_fields, .explains = true},
};

const size_t rk_n_ledger_tables = G_N_ELEMENTS(rk_ledger_tables);

#define TABLE(ledger, i) G_STRUCT_MEMBER(GArray *, ledger, rk_ledger_tables[i].offset)

RkRankLedger *rk_rank_ledger_new(void)
{
    RkRankLedger *ledger = g_new0(RkRankLedger, 1);
    ledger->rank = RK_NO_RANK;
    for (size_t i = 0; i < rk_n_ledger_tables; i++) {
        TABLE(ledger, i) = g_array_new(false, true, rk_ledger_tables[i].element_bytes);
    }
    return ledger;
}

void rk_rank_ledger_free(RkRankLedger *ledger)
{
    for (size_t i = 0; ledger && i < rk_n_ledger_tables; i++) {
        g_array_unref(TABLE(ledger, i));
    }
    g_free(ledger);
}

GPtrArray *rk_rank_ledgers_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)rk_rank_ledger_free);
}

RkRankLedger *rk_rank_ledger_share(const RkRankLedger *ledger)
{
    for (size_t i = 0; i < rk_n_ledger_tables; i++) {
        g_array_ref(TABLE(ledger, i));
    }
    return g_memdup2(ledger, sizeof *ledger);
}

const char *rk_rank_ledger_call(const RkRankLedger *ledger, int32_t tid)
{
    RK_FOREACH_VALUE (const RkCaller, caller, ledger->callers) {
        if (caller->call && (!tid || caller->tid == tid)) {
            return caller->call;
        }
    }
    return NULL;
}

bool rk_operation_covers(const RkMpiOperation *run, int64_t number)
{
    return run->number <= number && number <= MAX(run->number, run->last);
}

bool rk_operation_is_message(const RkMpiOperation *op)
{
    return op->kind >= RK_OP_SEND && op->kind <= RK_OP_PROBE;
}

// Small enough that sums over a whole job cannot overflow, and more than any job can reach.
static bool is_count(int64_t value)
{
    return value >= 0 && value < INT64_C(1) << 47;
}

static bool is_valid_operation(const RkMpiOperation *op, uint32_t size)
{
    bool has_peer = op->peer >= 0 && (uint32_t)op->peer < size;
    if (!is_count(op->number) || !is_count(op->times) || !is_count(op->last) ||
        op->kind == RK_OP_NONE || op->kind >= RK_N_OP_KINDS) {
        return false;
    }
    if (op->kind == RK_OP_LOCK) {
        return has_peer || op->peer == RK_ANY;
    }
    if (op->kind == RK_OP_RECEIVE || op->kind == RK_OP_PROBE) {
        return (has_peer || op->peer == RK_ANY) && op->tag >= RK_ANY;
    }
    return op->kind == RK_OP_UNKNOWN || op->kind == RK_OP_COLLECTIVE || (has_peer && op->tag >= 0);
}

static bool are_valid_operations(const GArray *operations, uint32_t size)
{
    RK_FOREACH_VALUE (const RkMpiOperation, op, operations) {
        if (!is_valid_operation(op, size)) {
            return false;
        }
    }
    return true;
}

static bool are_valid_runs(const GArray *runs, uint32_t size)
{
    RK_FOREACH_VALUE (const RkMemberRun, run, runs) {
        if (!run->count || !run->stride ||
            run->first + (uint64_t)run->stride * (run->count - 1) >= size) {
            return false;
        }
    }
    return true;
}

static bool has_valid_groups(const RkRankLedger *ledger)
{
    bool valid = are_valid_runs(ledger->group_members, ledger->size) &&
                 (!ledger->group_times->len || ledger->group_times->len == ledger->group_ops->len);
    RK_FOREACH_VALUE (const RkGroup, group, ledger->groups) {
        valid = valid && is_count(group->enqueued) && is_count(group->completed);
    }
    RK_FOREACH_VALUE (const RkGroupOp, op, ledger->group_ops) {
        bool has_peer = op->peer >= 0 && (uint32_t)op->peer < ledger->size;
        valid = valid && is_count(op->number) &&
                (has_peer || (op->kind == RK_GROUP_OP_RECEIVE && op->peer == RK_ANY));
    }
    return valid;
}

bool rk_rank_ledger_is_valid(const RkRankLedger *ledger)
{
    uint32_t size = ledger->size;
    bool valid = size <= RK_MAX_RANKS &&
                 (size ? ledger->rank < size : ledger->rank == RK_NO_RANK) &&
                 ledger->phase <= RK_PHASE_FINALIZED && ledger->cpu_us >= 0;
    RK_FOREACH_VALUE (const RkCaller, caller, ledger->callers) {
        valid = valid && (caller->call || !caller->blocked);
    }
    const GArray *lists[] = {ledger->operations, ledger->locks, ledger->recent, ledger->tallies,
                             ledger->sends};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        valid = valid && are_valid_operations(lists[i], size);
    }
    RK_FOREACH_VALUE (const RkComm, comm, ledger->comms) {
        valid = valid && is_count(comm->collectives);
    }
    valid =
        valid && are_valid_runs(ledger->members, size) && are_valid_runs(ledger->neighbours, size);
    RK_FOREACH_VALUE (const RkChannel, channel, ledger->channels) {
        valid = valid && channel->peer >= 0 && (uint32_t)channel->peer < size &&
                (channel->tag >= 0 || channel->tag == RK_OTHER_TAGS) && is_count(channel->sent) &&
                is_count(channel->received);
    }
    return valid && has_valid_groups(ledger);
}

json_t *rk_rank_ledger_to_json(const RkRankLedger *ledger)
{
    json_t *json = rk_fields_to_json(ledger_fields, ledger);
    for (size_t i = 0; i < rk_n_ledger_tables; i++) {
        if (TABLE(ledger, i)->len) {
            json_object_set_new(json, rk_ledger_tables[i].key,
                                rk_array_to_json(rk_ledger_tables[i].fields, TABLE(ledger, i)));
        }
    }
    return json;
}

RkRankLedger *rk_rank_ledger_from_json(const json_t *json, GError **error)
{
    g_autoptr(RkRankLedger) ledger = rk_rank_ledger_new();
    bool ok = rk_fields_from_json(ledger_fields, json, ledger, error);
    for (size_t i = 0; ok && i < rk_n_ledger_tables; i++) {
        ok = rk_array_from_json(rk_ledger_tables[i].fields, json, rk_ledger_tables[i].key,
                                TABLE(ledger, i), error);
    }
    ok = ok && (rk_rank_ledger_is_valid(ledger) ||
                rk_fail(error, RK_ERROR_FORMAT, "a ledger holds an impossible rank, tag or count"));
    return ok ? g_steal_pointer(&ledger) : NULL;
}
