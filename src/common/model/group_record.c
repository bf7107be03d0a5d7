#include "common/model/group_record.h"

#include "common/model/rank_ledger.h"

const RkEnum rk_group_backend_enum = RK_ENUM(GroupBackend, "other", "gloo", "nccl");

static const RkEnum kind_enum = RK_ENUM(GroupOpKind, "collective", "send", "receive", "messages");
static const RkEnum state_enum = RK_ENUM(GroupOpState, "pending", "completed", "ended", "failed");

const RkField rk_group_fields[] = {
    RK_FIELD(RkGroup, id, ADDRESS, true),
    RK_FIELD(RkGroup, name, TEXT, true),
    RK_FIELD(RkGroup, description, TEXT),
    RK_FIELD(RkGroup, backend, ENUM, .enumeration = &rk_group_backend_enum),
    RK_FIELD(RkGroup, size, U32),
    RK_FIELD(RkGroup, enqueued, I64),
    RK_FIELD(RkGroup, completed, I64),
    RK_FIELD(RkGroup, gaps, U32),
    RK_FIELD(RkGroup, lacks_messages, BOOL),
    RK_FIELD(RkGroup, is_local, BOOL),
    RK_FIELD(RkGroup, own_rank, I32),
    {NULL},
};

const RkField rk_group_op_fields[] = {
    RK_FIELD(RkGroupOp, group, ADDRESS, true),
    RK_FIELD(RkGroupOp, kind, ENUM, .enumeration = &kind_enum),
    RK_FIELD(RkGroupOp, name, TEXT, true),
    RK_FIELD(RkGroupOp, number, I64),
    RK_FIELD(RkGroupOp, state, ENUM, .enumeration = &state_enum),
    RK_FIELD(RkGroupOp, peer, I32),
    RK_FIELD(RkGroupOp, tag, I32),
    RK_FIELD(RkGroupOp, inputs, TEXT),
    RK_FIELD(RkGroupOp, outputs, TEXT),
    RK_FIELD(RkGroupOp, input_count, I64),
    RK_FIELD(RkGroupOp, output_count, I64),
    RK_FIELD(RkGroupOp, dtype, TEXT),
    RK_FIELD(RkGroupOp, bytes, I64),
    RK_FIELD(RkGroupOp, stream, ADDRESS),
    RK_FIELD(RkGroupOp, batch, I64),
    RK_FIELD(RkGroupOp, site, U32),
    RK_FIELD(RkGroupOp, thread, TEXT),
    RK_FIELD(RkGroupOp, timeout_ms, I64),
    RK_FIELD(RkGroupOp, has_root, BOOL),
    RK_FIELD(RkGroupOp, root, I32),
    {NULL},
};

const RkField rk_group_op_times_fields[] = {
    RK_FIELD(RkGroupOpTimes, enqueued_us, I64),
    RK_FIELD(RkGroupOpTimes, ended_us, I64),
    {NULL},
};

// A step of FNV-1a.
static uint64_t mix(uint64_t hash, uint64_t part)
{
    return (hash ^ part) * UINT64_C(0x100000001b3);
}

// Groups that one call splits off may share a name. They have no member in common.
uint64_t rk_group_id(const char *name, RkGroupBackend backend, const RkRankSet *members)
{
    uint64_t hash = mix(UINT64_C(0xcbf29ce484222325), backend);
    for (const char *letter = name; *letter; letter++) {
        hash = mix(hash, (unsigned char)*letter);
    }
    return mix(mix(hash, 0), members ? rk_rank_set_next(members, 0) : RK_NO_RANK);
}

const RkGroup *rk_groups_find(const GArray *groups, uint64_t id)
{
    RK_FOREACH_VALUE (const RkGroup, group, groups) {
        if (group->id == id) {
            return group;
        }
    }
    return NULL;
}

RkRankSet *rk_group_members(const GArray *runs, uint64_t id)
{
    RkRankSet *members = rk_rank_set_new();
    RK_FOREACH_VALUE (const RkMemberRun, run, runs) {
        if (run->comm == id && run->stride == 1) {
            rk_rank_set_add_range(members, run->first, run->first + run->count - 1);
        }
        for (uint32_t i = 0; run->comm == id && run->stride > 1 && i < run->count; i++) {
            rk_rank_set_add(members, run->first + i * run->stride);
        }
    }
    return members;
}

void rk_group_add_members(GArray *runs, uint64_t id, const RkRankSet *members)
{
    RkMemberRun *run = NULL;
    RK_FOREACH_RANK (rank, members) {
        if (run && run->count == 1) {
            run->stride = rank - run->first;
        }
        if (!run || rank != run->first + run->count * run->stride) {
            g_array_append_vals(runs, &(RkMemberRun){id, rank, 1, 0}, 1);
            run = &g_array_index(runs, RkMemberRun, runs->len - 1);
        }
        run->count++;
    }
}
