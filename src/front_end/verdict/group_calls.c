#include "front_end/verdict/group_calls.h"

#include "common/base/text.h"

typedef struct {
    const char *name;
    const char *spellings; // An rk_text_matches() pattern.
    bool needs_all, is_rooted;
    bool has_one_size; // Its inputs are equally large on all members.
    // NCCL's barrier is an all_reduce, and completes with one.
    const char *runs_as;
} Collective;

// NCCL leaves out the empty parts of an all_to_all, so that need not wait for every member.
static const Collective collectives[] = {
    {"barrier", "barrier", true},
    {"barrier", "all_reduce_barrier", true, false, true, "all_reduce"},
    {"all_reduce", "all_reduce allreduce ncclAllReduce", true, false, true},
    {"all_reduce", "sparse_all_reduce all_reduce_sparse", true},
    {"all_gather", "all_gather allgather _all_gather_base _allgather_base ncclAllGather", true,
     false, true},
    {"reduce_scatter", "reduce_scatter _reduce_scatter_base ncclReduceScatter", true, false, true},
    {"all_to_all", "all_to_all* alltoall* ncclAlltoAll ncclAllToAll*"},
    {"broadcast", "broadcast ncclBroadcast ncclBcast", false, true, true},
    {"reduce", "reduce ncclReduce", false, true, true},
    {"gather", "gather ncclGather", false, true, true},
    {"scatter", "scatter ncclScatter", false, true},
};

static const Collective *find_collective(const RkGroupOp *op)
{
    for (size_t i = 0; op->kind == RK_GROUP_OP_COLLECTIVE && i < G_N_ELEMENTS(collectives); i++) {
        if (rk_text_matches(op->name, collectives[i].spellings)) {
            return &collectives[i];
        }
    }
    return NULL;
}

const char *rk_group_op_name(const RkGroupOp *op)
{
    const Collective *collective = find_collective(op);
    return collective && !g_str_has_prefix(op->name, "nccl") ? rk_text_intern(collective->name)
                                                             : op->name;
}

bool rk_group_op_needs_all(const RkGroupOp *op)
{
    const Collective *collective = find_collective(op);
    // gloo returns at once from a collective on no data.
    return collective && collective->needs_all && (op->input_count != 0 || !op->inputs);
}

bool rk_group_op_is_rooted(const RkGroupOp *op)
{
    const Collective *collective = find_collective(op);
    return collective && collective->is_rooted;
}

int64_t rk_group_op_agreed_bytes(const RkGroupOp *op)
{
    const Collective *collective = find_collective(op);
    return collective && collective->has_one_size && op->bytes > 0 ? op->bytes : -1;
}

static const char *algorithm_of(const Collective *collective)
{
    return collective->runs_as ? collective->runs_as : collective->name;
}

// Tensors of different types but equally many bytes are let pass, as the backends do.
RkCallDifference rk_group_ops_compare(const RkGroupOp *a, const RkGroupOp *b)
{
    bool has_other_root = a->has_root && b->has_root && a->root != b->root;
    if (a->name == b->name && a->bytes == b->bytes && !has_other_root) {
        return RK_DIFFERS_NOT;
    }
    const Collective *x = find_collective(a), *y = find_collective(b);
    if (!x || !y) {
        return RK_DIFFERS_NOT;
    }
    int64_t sizes[] = {rk_group_op_agreed_bytes(a), rk_group_op_agreed_bytes(b)};
    bool has_other_size = sizes[0] != sizes[1] && sizes[0] >= 0 && sizes[1] >= 0;
    if (!g_str_equal(algorithm_of(x), algorithm_of(y)) ||
        (has_other_size && !g_str_equal(x->name, y->name))) {
        return RK_DIFFERS_IN_OPERATION;
    }
    return has_other_root         ? RK_DIFFERS_IN_ROOT
           : !has_other_size      ? RK_DIFFERS_NOT
           : a->dtype != b->dtype ? RK_DIFFERS_IN_DATATYPE
                                  : RK_DIFFERS_IN_COUNT;
}

const RkGroupOp *rk_group_op_find(const RkRankLedger *record, uint64_t group, int64_t number)
{
    const RkGroupOp *found = NULL;
    for (guint i = record->group_ops->len; i-- > 0;) {
        const RkGroupOp *op = &g_array_index(record->group_ops, RkGroupOp, i);
        if (op->group != group || op->kind != RK_GROUP_OP_COLLECTIVE) {
            continue;
        }
        if (found && op->number != number) {
            break;
        }
        found = op->number == number ? op : NULL;
    }
    return found;
}

int64_t rk_group_op_time(const RkRankLedger *record, const RkGroupOp *op)
{
    // No sum or difference of such times overflows.
    const int64_t latest_us = INT64_C(1) << 56;
    size_t index = op - (const RkGroupOp *)record->group_ops->data;
    int64_t own_us = index < record->group_times->len
                         ? g_array_index(record->group_times, RkGroupOpTimes, index).enqueued_us
                         : 0;
    return own_us > 0 && own_us < latest_us
               ? own_us + CLAMP(record->clock_offset_us, -latest_us, latest_us)
               : 0;
}

const RkFrame *rk_group_op_place(const RkRankLedger *record, const RkGroupOp *op)
{
    return rk_site_find(record->sites, op->site).place;
}
